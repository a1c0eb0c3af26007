package workload

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gavel/model"
	"gavel/model/tree"
)

func TestRoutingLabels(t *testing.T) {
	for labels, want := range map[string][3]string{
		"aliases": {"db_03", "California schools and", "routing"},
		"names":   {"california_schools", "", "routing (names)"},
		"both":    {"california_schools", "California schools and", "routing (both)"},
	} {
		w := must(Open(t.Context(), Routing, Options{Labels: labels}))
		question := w.Questions[0]
		if w.Name != want[2] || w.Size != 330 || len(question.Labels) != 11 {
			t.Fatalf("%s has %d questions and %d options", w.Name, w.Size, len(question.Labels))
		}
		description := question.Descriptions[2]
		if question.Labels[2] != want[0] || !strings.HasPrefix(description, want[1]) || (description == "") != (want[1] == "") {
			t.Errorf("%s shows %q: %q", labels, question.Labels[2], description)
		}
		example := w.pool[slices.IndexFunc(w.pool, func(item Item) bool { return item.ID == "61" })]
		if !strings.Contains(string(example.State), "Sacramento") || *example.Label() != want[0] {
			t.Errorf("%s: the first question on schools is %s, labelled %s", labels, example.State, *example.Label())
		}
		counts := map[string]int{}
		for _, item := range w.Items(0) {
			counts[*item.Label()]++
		}
		for _, label := range question.Labels {
			if counts[label] != 30 {
				t.Errorf("%s has %d questions", label, counts[label])
			}
		}
	}
}

func TestRoutingIsAskedAsTheRouteCell(t *testing.T) {
	if diff := cmp.Diff(openCell("route").Request, must(Open(t.Context(), Routing, Options{})).Request); diff != "" {
		t.Error(diff)
	}
}

func TestCellsNeverRepeatAState(t *testing.T) {
	for name, passes := range map[string]int{"short": 10, "route": 6, "multi": 10} {
		w := must(Open(t.Context(), name, Options{}))
		seen := map[string]bool{string(w.Warmup.State): true}
		for pass := range passes {
			for _, item := range w.Items(pass) {
				seen[string(item.State)] = true
			}
		}
		if len(seen) != 1+50*passes {
			t.Errorf("%s: %d distinct states in %d requests", name, len(seen), 1+50*passes)
		}
	}
}

func TestTextsAreWholeAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, item := range append(texts(Routing, nil), texts("messages", nil)...) {
		text := strings.ToLower(must(model.ParseValue(item.State)).Text)
		if text == "" || strings.Contains(text, "\t") || seen[text] {
			t.Errorf("line %s, %s, has the text %q", item.ID, *item.Label(), text)
		}
		seen[text] = true
	}
}

func TestMultiChangesOnlyItsSubject(t *testing.T) {
	w := must(Open(t.Context(), "multi", Options{}))
	rest := func(state []byte) model.Value { return tree.Without(must(model.ParseValue(state)), "subject") }
	if diff := cmp.Diff(rest(w.Warmup.State), rest(w.Items(0)[0].State)); diff != "" || len(w.Questions) != 5 {
		t.Errorf("%d questions, and the state differs:\n%s", len(w.Questions), diff)
	}
}
