//go:build !noengine

package serve

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gavel/model"
	"gavel/model/catalog"
	"gavel/model/queueing"
	"gavel/model/tiny"
)

func openTiny(t *testing.T, dir string) model.Model {
	t.Helper()
	m, err := catalog.Open(t.Context(), dir, catalog.Options{Device: "cpu", Precision: "fp32"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func TestARewrittenCheckpointFailsClearlyAndAReplacedOneKeepsItsAnswers(t *testing.T) {
	for name, file := range map[string]string{"laya-english": "model.safetensors", "kev-qwen35": "base/model.safetensors-00001-of-00003.safetensors"} {
		for change, spoils := range map[string]bool{"truncated": true, "overwritten": true, "replaced": false} {
			t.Run(name+" "+change, func(t *testing.T) {
				check := func(err error) {
					t.Helper()
					if err != nil {
						t.Fatal(err)
					}
				}
				dir := t.TempDir()
				path := filepath.Join(dir, file)
				check(os.CopyFS(dir, os.DirFS(tiny.Dir(name))))
				check(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
				s := newServer(t, Config{StrictJev: true}, openTiny(t, dir))
				before := post(s, body())
				expect(t, before, 200, "answers")

				other, err := os.ReadFile(path)
				check(err)
				clear(other[len(other)/2:])
				switch change {
				case "truncated":
					check(os.Truncate(path, 0))
				case "overwritten":
					check(os.WriteFile(path, other, 0o600))
				case "replaced":
					check(os.WriteFile(path+".new", other, 0o600))
					check(os.Rename(path+".new", path))
				}
				if spoils {
					expect(t, post(s, body()), 500, "rewritten on disk")
					expect(t, get(s, "/readyz"), 503, "model_changed")
				} else {
					expect(t, post(s, body()), 200, before.Body.String())
				}
			})
		}
	}
}

func TestTooMuchWorkIsRefusedBeforeItIsPlanned(t *testing.T) {
	questions := `"questions": {` + numbered(`"q%d": {"type": "choice", "criteria": ["a", "b", "c", "d"]}`, 1000) + "}"
	request := body(questions, `"state": "`+strings.Repeat("late ", 20000)+`"`, `"orders": 16`, `"overflow": "windows"`)
	s := newServer(t, Config{}, openTiny(t, tiny.Dir("laya-english")))
	if took := allocatedBy(func() { expect(t, post(s, request), 400, "max_tokens_exceeded") }); took > 32<<20 {
		t.Errorf("refusing it took %d MiB", took>>20)
	}
}

// overtaken is a model whose first pass stops at its third execution, calls midway,
// and goes on only once the queue has let something pass it.
type overtaken struct {
	model.Model
	midway func()

	queue      context.Context
	executions int
	yield      func()
	// ended has the length of each pass's state.
	ended []int
}

func (m *overtaken) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	if m.queue == nil {
		m.queue, ctx = ctx, queueing.WithScheduler(ctx, m)
	}
	defer func() { m.ended = append(m.ended, len(rows[0].Prefix)) }()
	return m.Model.Run(ctx, rows)
}

func (m *overtaken) ShouldYield() bool {
	if m.executions++; m.executions != 3 {
		return false
	}
	m.midway()
	for start := time.Now(); m.yield == nil && time.Since(start) < 30*time.Second; time.Sleep(time.Millisecond) {
		m.yield = queueing.Preemption(m.queue)
	}
	return m.yield != nil
}

func (m *overtaken) Yield() { m.yield() }

func TestAShortRequestIsAnsweredInTheMiddleOfALongState(t *testing.T) {
	opened := openTiny(t, tiny.Dir("kev-qwen35"))
	m := &overtaken{Model: opened}
	s := newServer(t, Config{}, m)
	long, short := variedRequest(t, 2), variedRequest(t, 2)
	long.State = model.Text(strings.Repeat("order is late ", 200))

	answered := make(chan error)
	m.midway = func() {
		go func() {
			_, err := s.Decide(t.Context(), short)
			answered <- err
		}()
	}
	got, err := s.Decide(t.Context(), long)
	if err := errors.Join(err, <-answered); err != nil || !slices.IsSorted(m.ended) {
		t.Fatalf("the states ended in the order %v, with the error %v", m.ended, err)
	}
	if want, err := model.Decide(t.Context(), opened, long); err != nil || !slices.Equal(got.Answers[0].Probabilities, want.Answers[0].Probabilities) {
		t.Errorf("interrupted it got %v, and alone %v with the error %v", got.Answers, want, err)
	}
}
