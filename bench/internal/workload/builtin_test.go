package workload

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gavel/bench/internal/jsonobject"
)

func TestBIRDLabels(t *testing.T) {
	for labels, want := range map[string][2]string{
		"aliases": {"db_03", "California schools and"},
		"names":   {"california_schools", ""},
		"both":    {"california_schools", "California schools and"},
	} {
		w := must(Open("bird", Options{Labels: labels}))
		question := w.Questions[0]
		if w.Size != 1534 || len(question.Labels) != 11 {
			t.Fatalf("%s has %d questions and %d options", labels, w.Size, len(question.Labels))
		}
		description := question.Descriptions[2]
		if question.Labels[2] != want[0] || !strings.HasPrefix(description, want[1]) || (description == "") != (want[1] == "") {
			t.Errorf("%s shows %q: %q", labels, question.Labels[2], description)
		}
		if first := examples(w)["0"]; !strings.Contains(first[0], "Alameda County") || first[1] != want[0] {
			t.Errorf("%s: BIRD's first question is %q", labels, first)
		}
	}
}

func TestBIRDIsAskedAsTheRouteCell(t *testing.T) {
	if diff := cmp.Diff(openCell("route").Request, must(Open("bird", Options{})).Request); diff != "" {
		t.Error(diff)
	}
}

func TestSamplesAreSeededAndMixed(t *testing.T) {
	ids := func(name string, options Options) (ids []string) {
		for _, item := range must(Open(name, options)).Items(0) {
			ids = append(ids, item.ID)
		}
		return ids
	}
	sample := ids("bird-243", Options{})
	if len(sample) != 243 || !slices.Equal(sample, ids("bird", Options{Limit: 243})) || slices.Equal(sample, ids("bird-243", Options{Seed: 1})) {
		t.Error("bird-243 is not the seed's first 243 of bird")
	}
	// Python: sorted(range(1534), key=lambda i: hashlib.sha256(f"0:{i}".encode()).digest())[:4]
	if want := []string{"1335", "392", "942", "404"}; !slices.Equal(sample[:4], want) {
		t.Errorf("seed 0 starts with %v, want %v; old results would no longer compare", sample[:4], want)
	}
	databases := map[string]bool{}
	for _, example := range examples(must(Open("bird-243", Options{}))) {
		databases[example[1]] = true
	}
	if len(databases) != 11 {
		t.Errorf("the sample covers %d databases", len(databases))
	}
}

func TestCellsNeverRepeatAState(t *testing.T) {
	for _, name := range Cells {
		w := must(Open(name, Options{Limit: 511}))
		seen := map[string]bool{string(w.Warmup): true}
		for pass := range 3 {
			for _, item := range w.Items(pass) {
				seen[string(item.State)] = true
			}
		}
		if len(seen) != 1+3*511 {
			t.Errorf("%s: %d distinct states in %d requests", name, len(seen), 1+3*511)
		}
	}
}

func TestMultiChangesOnlyItsSubject(t *testing.T) {
	w := must(Open("multi", Options{}))
	rest := func(state []byte) jsonobject.Object { return must(jsonobject.Parse(state)).Without("subject") }
	if diff := cmp.Diff(rest(w.Warmup), rest(w.Items(0)[0].State)); diff != "" || len(w.Questions) != 5 {
		t.Errorf("%d questions, and the state differs:\n%s", len(w.Questions), diff)
	}
}
