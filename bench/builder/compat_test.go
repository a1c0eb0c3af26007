package builder

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/internal/testutil"
	"gavel/target"
)

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("a vote was asked for again")
}

// A build takes over the release's folder, pays for no vote again, and comes to the same summary.
func TestCompatTheReleasesSummaryAndVotes(t *testing.T) {
	const released = "../testdata/release/"
	readFile := func(path string) string { return string(testutil.Must(os.ReadFile(path))) }
	b := &build{
		File: released + "rows.csv", Question: released + "question.json", Out: t.TempDir(), Log: io.Discard,
		Neighbours: 2, Elsewhere: 1, Others: 1, Concurrency: 1,
		Jury: []target.Target{{Source: "http://127.0.0.1:18765/v1/chat/completions", Model: "m"}},
	}
	for _, name := range []string{summaryFile, votesFile} {
		testutil.Check(os.WriteFile(filepath.Join(b.Out, name), []byte(readFile(released+name)), 0o600))
	}
	defaults := target.Defaults{Loading: target.NewLoading()}
	b.Embeddings = testutil.Must(defaults.Parse([]string{"../../model/bert/testdata/tiny"}, io.Discard))[0]
	testutil.Check(b.read(t.Context()))
	testutil.Check(b.checkOut())
	testutil.Check(b.seatJury(t.Context()))
	b.jury.jurors[0].Transport = offline{}
	vectors := testutil.Must(b.findNeighbours(t.Context()))
	workloads := append([]output{b.marked()}, b.paired(vectors)...)
	testutil.Check(b.judge(t.Context(), b.suspects(workloads)))
	b.summarise(workloads)

	var was Summary
	testutil.Check(json.Unmarshal([]byte(readFile(released+summaryFile)), &was))
	b.summary.Embeddings = was.Embeddings // It names a folder.
	if diff := cmp.Diff(was, b.summary, cmpopts.EquateApprox(0, 1e-4)); diff != "" {
		t.Error(diff)
	}
}
