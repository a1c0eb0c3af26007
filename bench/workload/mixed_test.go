package workload

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gavel/model"
	"gavel/model/tree"
)

func TestMixedQuestionsAreSound(t *testing.T) {
	w := must(Open(t.Context(), Mixed, Options{}))
	bodies, types, labelled, wide := map[string]bool{}, map[model.Type]int{}, 0, 0
	for _, item := range w.Items(0) {
		body, question := tree.JSON(tree.With(item.QuestionSet.Request, "state", must(model.ParseValue(item.State)))), item.QuestionSet.Questions[0]
		if _, err := model.ParseRequest(body); err != nil || len(question.Labels) < 2 {
			t.Fatalf("%s: %v", body, err)
		}
		bodies[string(body)] = true
		types[question.Type]++
		if len(question.Labels) >= 11 {
			wide++
		}
		if item.Label() != nil {
			labelled++
			if !slices.Contains(question.Labels, *item.Label()) || strings.Contains(item.ID, "missing") {
				t.Errorf("%s has the label %q: %s", item.ID, *item.Label(), body)
			}
		}
	}
	if diff := cmp.Diff(map[model.Type]int{model.Choice: 640, model.Noul: 200, model.Score: 160}, types); diff != "" || len(bodies) != 1000 || labelled != 520 || wide != 120 {
		t.Errorf("%d distinct questions, %d labelled, %d of 11 options or more; types (-want +got):\n%s", len(bodies), labelled, wide, diff)
	}
}

func TestMixedLabelsAreTheTexts(t *testing.T) {
	m, truth := newMixer(0), map[string]string{}
	for _, item := range append(m.asked, m.messages...) {
		truth[string(item.State)] = *item.Label()
	}
	w := must(Open(t.Context(), Mixed, Options{}))
	for _, item := range w.Items(0) {
		q, right := item.QuestionSet.Questions[0], truth[string(item.State)]
		want := ""
		for i, label := range q.Labels {
			if label == right || q.Descriptions[i] != "" && q.Descriptions[i] == m.databases[right].Description {
				want = label
			}
		}
		if strings.HasSuffix(item.ID, "topic") {
			want = map[bool]string{true: "true", false: "false"}[q.Instructions == "Is this about "+right+"?"]
		}
		if got := labelOf(item); got != want {
			t.Errorf("%s is %q, and is labelled %q, not %q", item.ID, right, got, want)
		}
	}
}

func labelOf(item Item) string {
	if item.Label() == nil {
		return ""
	}
	return *item.Label()
}

func TestASampleOfMixedHasEveryKindInProportion(t *testing.T) {
	sample, whole := must(Open(t.Context(), Mixed, Options{Limit: 50})), must(Open(t.Context(), Mixed, Options{}))
	counts := map[string]int{}
	for i, item := range sample.Items(0) {
		_, kind, _ := strings.Cut(item.ID, "-")
		counts[kind]++
		if string(item.State) != string(whole.Items(0)[i].State) {
			t.Fatalf("item %d of the sample is not the whole set's", i)
		}
	}
	for _, kind := range kinds {
		if counts[kind.name] != kind.share {
			t.Errorf("%d of %s, want %d", counts[kind.name], kind.name, kind.share)
		}
	}
	if whole.Describe().Digest == must(Open(t.Context(), Mixed, Options{Seed: 1})).Describe().Digest {
		t.Error("the seed changes nothing")
	}
}
