package bench

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheDefaultIsRoutingAndDataIsRead(t *testing.T) {
	f := &fake{handle: quick}
	c := f.config(t, 0, "x")
	c.Workloads, c.Question, c.Limit, c.Labels = nil, "", 1, "names"
	run(t, c)
	if header := read(t, c.Out); !strings.Contains(header, `"name":"routing (names)","credit":"Model-written`) {
		t.Errorf("the default run wrote %s", header)
	}

	c.Workloads, c.Data, c.Out = []string{"bird"}, t.TempDir(), c.Out+"2"
	write(t, filepath.Join(c.Data, "dev.json"), `[{"question_id": 4, "db_id": "superhero", "question": "Who flies?"}]`)
	run(t, c)
	checkEqual(t, "Who flies?", f.calls[len(f.calls)-1].state)
}

func TestResumingAnOlderRunSaysWhatChanged(t *testing.T) {
	f := &fake{handle: func(http.ResponseWriter, call, int) { t.Error("a request was sent") }}
	c := f.config(t, 0, "x")
	c.Workloads, c.Question = nil, ""
	stored := read(t, "report/testdata/version1.jsonl")
	write(t, c.Out, stored)
	wantError(t, Run(t.Context(), c), "a run of bird, not routing; name its --workload")

	// The route cell had BIRD's questions and credit.
	c.Workloads = []string{"route"}
	write(t, c.Out, strings.ReplaceAll(stored, `"bird"`, `"route"`))
	wantError(t, Run(t.Context(), c), "a run of route on text that this gavel no longer has")
}
