package builder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"gavel/dataset"
	"gavel/internal/progress"
	"gavel/model"
	"gavel/model/tree"
	"gavel/target"
	"gavel/target/endpoint"
)

const (
	votesFile = "votes.txt"
	// votesHeader has the file's version. Each later line is a request's hash and its vote.
	votesHeader = "gavel-votes 1\n"
	// unreadable is the vote of a juror who gave neither option.
	unreadable = "unreadable"
	misleading = "misleading"
)

var ballot = []dataset.Question{{
	ID: "verdict", Type: model.Choice, Labels: []string{misleading, "clear"},
	Instructions: "The input has a question, the option that is right for it, and some wrong options. " +
		"Would the question's wording lead a careful reader to a wrong option?",
	Descriptions: []string{
		"it points to a wrong option at least as much as to the right one", "it points to the right option",
	},
}}

// jury keeps its votes in a file, so that a second build pays for none again.
type jury struct {
	jurors []*target.Client
	mu     sync.Mutex
	votes  map[string]string
	file   *os.File
}

// seatJury sends nothing yet.
func (b *build) seatJury(ctx context.Context) error {
	for i, t := range b.Jury {
		if e, err := t.Endpoint(); err == nil && (e.URL == nil || !endpoint.IsChat(e.URL)) {
			return fmt.Errorf("juror %d: it must be a URL that ends in /chat/completions", i+1)
		}
		juror, err := b.open(ctx, t)
		if err != nil {
			return fmt.Errorf("juror %d: %w", i+1, err)
		}
		b.jury.jurors = append(b.jury.jurors, juror)
	}
	return nil
}

func (j *jury) close() {
	for _, juror := range j.jurors {
		_ = juror.Close() // A URL has nothing to fail.
	}
}

// suspects are what a jury is asked about: those of the written questions that their neighbours make hard.
func (b *build) suspects(workloads []output) []*example {
	written := map[*example]bool{}
	for _, w := range workloads {
		for _, e := range w.examples {
			written[e] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(b.examples), func(e *example) bool { return !written[e] || !b.isSuspect(e) })
}

// brief is what a juror reads.
func (b *build) brief(e *example) model.Value {
	right, wrong := b.criteria([]int{e.class}), b.criteria(e.rivals)
	return tree.Of("question", e.state, "right option", right, "wrong options", wrong)
}

// judge fills in the votes on each case.
func (b *build) judge(ctx context.Context, cases []*example) (err error) {
	j := &b.jury
	if len(j.jurors) == 0 {
		return nil
	}
	if err := j.openVotes(filepath.Join(b.Out, votesFile)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.file.Close()) }()
	bar := progress.Steps(b.Log, "votes", len(cases)*len(j.jurors))
	defer bar.Done()
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(b.Concurrency)
	for _, e := range cases {
		e.votes = make([]string, len(j.jurors))
		for seat := range j.jurors {
			group.Go(func() (err error) {
				if groupCtx.Err() == nil {
					e.votes[seat], err = j.vote(groupCtx, seat, b.brief(e))
					bar.Add(1)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	for seat, juror := range j.jurors {
		if len(cases) > 0 && !slices.ContainsFunc(cases, func(e *example) bool { return e.votes[seat] != unreadable }) {
			return fmt.Errorf("the juror %s never replied with one of its two options; choose another", juror.Name())
		}
	}
	return nil
}

func (j *jury) openVotes(path string) (err error) {
	earlier, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if len(earlier) > 0 && !bytes.HasPrefix(earlier, []byte(votesHeader)) {
		return fmt.Errorf("%s is not a file of votes that this gavel reads; choose another --out", path)
	}
	j.votes = map[string]string{}
	for line := range bytes.Lines(earlier) {
		// A line that a kill has torn is asked again.
		words := bytes.Fields(line)
		if len(words) == 2 && slices.Contains(ballot[0].Labels, string(words[1])) {
			j.votes[string(words[0])] = string(words[1])
		}
	}
	j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	if len(earlier) == 0 {
		_, err = j.file.WriteString(votesHeader)
	} else if !bytes.HasSuffix(earlier, []byte("\n")) {
		_, err = j.file.WriteString("\n")
	}
	return err
}

func (j *jury) vote(ctx context.Context, seat int, brief model.Value) (string, error) {
	juror := j.jurors[seat]
	body := juror.Body(model.Value{}, ballot, tree.JSON(brief))
	key := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %s %s", seat, endpoint.Public(juror.URL), body)))
	if vote, cast := j.votes[key]; cast {
		return vote, nil
	}
	x := juror.Send(ctx, body, ballot)
	switch x.Outcome {
	case endpoint.BadFormat:
		return unreadable, nil
	case endpoint.Valid:
		j.mu.Lock()
		defer j.mu.Unlock()
		_, err := fmt.Fprintln(j.file, key, x.Answers[0])
		return x.Answers[0], err
	default:
		return "", fmt.Errorf("the juror %s failed (%s); the votes so far are kept for the same command",
			juror.Name(), x.Message)
	}
}
