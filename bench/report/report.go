// Package report turns the result files of package bench into tables and charts.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gavel/bench/internal/record"
	"gavel/target/cost"
)

// Options change how costs are worked out.
type Options struct {
	// Utilizations are shares of rented time. The default is 1 and 0.1.
	Utilizations []float64
	// Prices replace the recorded ones, by target name.
	Prices map[string]cost.Price
	// Monthly, when above 0, is the number of requests a month to bill.
	Monthly float64
}

// Report is the summary of some result files.
type Report struct{ summary summary }

// summaryVersion is the version of the JSON report. In it, null is unknown.
const summaryVersion = 1

type summary struct {
	Format       string     `json:"format"`
	Version      int        `json:"version"`
	Utilizations []float64  `json:"utilizations"`
	Monthly      float64    `json:"monthly_requests,omitempty"`
	Runs         []run      `json:"runs"`
	Sections     []*section `json:"workloads"`
}

type run struct {
	File   string        `json:"file"`
	Header record.Header `json:"header"`
	// Torn says that the file's unfinished last line was left out.
	Torn bool `json:"torn_last_line"`

	attempts []record.Attempt
}

// section holds everything that was measured on the same questions.
type section struct {
	record.Workload
	// Reference names the result from which drift is measured, if any.
	Reference  string      `json:"drift_reference,omitempty"`
	Findings   []finding   `json:"findings"`
	Results    []*result   `json:"results"`
	BreakEvens []breakEven `json:"break_even"`
	// Cascades has at most one for each load.
	Cascades []*cascade `json:"cascades"`
	Notes    []string   `json:"notes"`

	// topics are the questions that have figures of their own. byType says that they are whole types.
	topics []topic
	byType bool
}

// Load reads result files. Targets that got the same questions share a table,
// whichever file they are in.
func Load(paths []string, options Options) (*Report, error) {
	s := summary{Format: "gavel-report", Version: summaryVersion, Utilizations: options.Utilizations, Monthly: options.Monthly}
	if len(s.Utilizations) == 0 {
		s.Utilizations = []float64{1, 0.1}
	}
	for _, path := range paths {
		file, err := record.Read(path)
		if err != nil {
			return nil, err
		}
		if len(file.Runs) == 0 {
			return nil, fmt.Errorf("%s is empty; give a file that gavel bench or gavel drift wrote", path)
		}
		for i, r := range file.Runs {
			if slices.ContainsFunc(s.Runs, func(other run) bool { return other.Header.Run == r.Run }) {
				return nil, fmt.Errorf("%s holds a run that was already given; name each run once", path)
			}
			s.Runs = append(s.Runs, run{filepath.Base(path), r.Header, file.Torn > 0 && i == len(file.Runs)-1, r.Attempts})
		}
	}
	names := s.targetNames()
	if err := s.reprice(names, options.Prices); err != nil {
		return nil, err
	}
	for i, r := range s.Runs {
		s.addRun(r.Header, names[i], r.attempts)
	}
	s.comparePairs()
	for _, section := range s.Sections {
		section.markQuestions()
		section.compare()
		section.measureDrift()
		section.findBreakEvens()
		section.findCascades()
		section.conclude()
		section.annotate()
	}
	return &Report{s}, nil
}

// targetNames returns each run's names for its targets, made distinct by the
// file's name, or else by the run's number.
func (s *summary) targetNames() [][]string {
	targets, stems := map[string]int{}, map[string]int{}
	stem := func(r run) string { return strings.TrimSuffix(r.File, filepath.Ext(r.File)) }
	for _, r := range s.Runs {
		stems[stem(r)]++
		for _, t := range r.Header.Targets {
			targets[t.Name]++
		}
	}
	names := make([][]string, len(s.Runs))
	for i, r := range s.Runs {
		for _, t := range r.Header.Targets {
			name := t.Name
			if targets[name] > 1 && stems[stem(r)] > 1 {
				name += fmt.Sprintf(" (run %d)", i+1)
			} else if targets[name] > 1 {
				name += " (" + stem(r) + ")"
			}
			names[i] = append(names[i], name)
		}
	}
	return names
}

func (s *summary) reprice(names [][]string, prices map[string]cost.Price) error {
	for _, name := range slices.Sorted(maps.Keys(prices)) {
		if err := prices[name].Check(); err != nil {
			return err
		}
		found := false
		for i, r := range s.Runs {
			// An agent has one price, with its router and without.
			at := slices.Index(names[i], name)
			for j, t := range r.Header.Targets {
				if at >= 0 && (j == at || t.Routed != "" && t.Routed == r.Header.Targets[at].Name) {
					r.Header.Targets[j].Price, found = prices[name], true
				}
			}
			if router := r.Header.Router; router != nil && router.Name == name {
				router.Price, found = prices[name], true
			}
		}
		if !found {
			return fmt.Errorf("there is no target %q to price; use one of %q", name, slices.Concat(names...))
		}
	}
	return nil
}

func (s *summary) addRun(header record.Header, names []string, attempts []record.Attempt) {
	grouped := map[record.Key][]record.Attempt{}
	for _, a := range attempts {
		if !a.Warmup {
			group := record.Key{Workload: a.Workload, Target: a.Target, Load: a.Load}
			grouped[group] = append(grouped[group], a)
		}
	}
	for _, w := range header.Workloads {
		at := slices.IndexFunc(s.Sections, func(other *section) bool { return other.Digest == w.Digest })
		if at < 0 {
			at, s.Sections = len(s.Sections), append(s.Sections, &section{Workload: w})
		}
		section := s.Sections[at]
		section.Hard, section.Pair = cmp.Or(section.Hard, w.Hard), cmp.Or(section.Pair, w.Pair)
		if header.Settings.Drift && section.Reference == "" && len(names) > 0 {
			section.Reference = names[0]
		}
		for _, load := range header.Settings.Loads {
			byName := map[string]*result{}
			for i, t := range header.Targets {
				r := &result{
					Target: names[i], Load: load, Price: t.Price, Planned: w.Items * header.Settings.Repeat,
					attempts: grouped[record.Key{Workload: w.Name, Target: t.Name, Load: load}],
					guarded:  !slices.Contains([]string{"", "off", "none"}, t.Server["guard"]),
					monthly:  s.Monthly, recordedAs: t.Name,
				}
				if !strings.Contains(t.Source, "://") && t.Price.IsMachine() {
					r.Price.Input, r.Price.Output = 0, 0 // A file may hold both, and a model on this machine costs its rent.
				}
				r.measure(w)
				if byName[t.Name] = r; isAgent(r) && header.Router != nil && t.Routed != "" && byName[t.Routed] != nil {
					r.router = &router{*header.Router, header.Settings.Shortlist, s.Utilizations[0]}
					r.measureRouting(byName[t.Routed])
				}
				r.price(s.Utilizations)
				section.Results = append(section.Results, r)
			}
		}
		slices.SortStableFunc(section.Results, func(a, b *result) int {
			return cmp.Or(cmp.Compare(a.Load.Rate, b.Load.Rate), cmp.Compare(a.Load.Concurrency, b.Load.Concurrency))
		})
	}
}

// label names a result, with its load unless the section has the default alone.
func (s *section) label(r *result) string {
	if slices.ContainsFunc(s.Results, func(r *result) bool { return r.Load != record.Serial }) {
		return r.Target + ", " + r.Load.String()
	}
	return r.Target
}
