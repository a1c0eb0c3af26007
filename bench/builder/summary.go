package builder

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"gavel/internal/plain"
)

// The summary's version covers the whole folder.
const (
	summaryFormat  = "gavel-workload"
	summaryVersion = 1
)

// Summary says how workloads were built. It is kept beside them.
type Summary struct {
	Format   string `json:"format"`
	Version  int    `json:"version"`
	Seed     uint64 `json:"seed"`
	Examples int    `json:"examples"`
	Classes  int    `json:"classes"`
	// Cut counts the texts of which the model of the Embeddings read only the start.
	Embeddings string `json:"embeddings"`
	Cut        int    `json:"texts_cut"`

	// Suspects counts the examples with Elsewhere of their Neighbours in other classes,
	// and InSmallClasses those whose class is too small for any other result.
	Neighbours     int `json:"neighbours"`
	Elsewhere      int `json:"elsewhere"`
	Suspects       int `json:"hard_by_neighbours"`
	InSmallClasses int `json:"in_small_classes"`
	// Unreadable counts the votes that were neither option.
	Jury       []string `json:"model_labelled_by,omitempty"`
	Unreadable int      `json:"unreadable_votes,omitempty"`

	// Group is empty where there are too few classes for so many Others.
	Others      int      `json:"others"`
	Group       []string `json:"group,omitempty"`
	GroupCosine float64  `json:"group_cosine,omitempty"`
	AllCosine   float64  `json:"all_cosine,omitempty"`

	Workloads []written `json:"workloads"`
}

type written struct {
	File      string `json:"file"`
	Questions int    `json:"questions"`
	Hard      int    `json:"hard"`
}

func (b *build) summarise(workloads []output) {
	for _, juror := range b.Jury {
		b.summary.Jury = append(b.summary.Jury, juror.Title())
	}
	for _, e := range b.examples {
		b.summary.Unreadable += count(e.votes, unreadable)
	}
	for _, w := range workloads {
		entry := written{File: w.file, Questions: len(w.examples)}
		for _, e := range w.examples {
			if b.isHard(e) {
				entry.Hard++
			}
		}
		b.summary.Workloads = append(b.summary.Workloads, entry)
	}
}

// Write tells a user what is in the folder.
func (s *Summary) Write(w io.Writer, dir string) error {
	var out strings.Builder
	say := func(format string, args ...any) { fmt.Fprintln(&out, plain.Line(fmt.Sprintf(format, args...))) }
	say("%s examples of %s classes, embedded by %s.", plain.Count(s.Examples), plain.Count(s.Classes), s.Embeddings)
	if s.Cut > 0 {
		say("%s texts are longer than that model reads, so their start alone chose their neighbours.",
			plain.Count(s.Cut))
	}
	say("%s have at least %d of their %d nearest neighbours in other classes.",
		plain.Count(s.Suspects), s.Elsewhere, s.Neighbours)
	if s.InSmallClasses > 0 {
		say("%s of them must, since their classes have fewer than %d examples.",
			plain.Count(s.InSmallClasses), s.Neighbours-s.Elsewhere+2)
	}
	if len(s.Jury) > 0 {
		say("Of those, the hard ones are what most of the jury (%s) called misleading, so they are model-labelled.",
			strings.Join(s.Jury, ", "))
	}
	if s.Unreadable > 0 {
		say("%s votes were neither option, and count as not misleading.", plain.Count(s.Unreadable))
	}
	if len(s.Group) == 0 {
		say("There is no paired workload: %d other options need at least %d classes. Lower --others for one.",
			s.Others, s.Others+2)
	} else {
		say("The most similar %d classes have a mean cosine of %.2f, against %.2f for all: %s.",
			len(s.Group), s.GroupCosine, s.AllCosine, strings.Join(s.Group, ", "))
	}
	out.WriteString("\n")
	for _, w := range s.Workloads {
		say("%s: %s questions, %s hard", filepath.Join(dir, w.File), plain.Count(w.Questions), plain.Count(w.Hard))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
