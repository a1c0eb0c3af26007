package qwenrun_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/internal/qwenrun"
	_ "gavel/model/kev"
)

func openWithCache(t *testing.T, budget int64) model.Model {
	return familytest.LoadTiny(t, "kev-qwen35", familytest.CPU(t), family.Options{StateCache: budget})
}

func requestAbout(state string) *model.Request {
	return &model.Request{State: model.Text(state), Questions: []model.Question{
		{ID: "q", Type: model.Choice, Instructions: model.Text("Which?"), Options: []model.Option{{Label: "a"}, {Label: "b"}}},
	}}
}

func TestThePrefixCacheIsBoundedAndChangesNoAnswer(t *testing.T) {
	measured := openWithCache(t, math.MaxInt64)
	fresh := testutil.Must(model.Decide(t.Context(), measured, requestAbout("a")))
	size := qwenrun.CacheBytes(measured)

	for _, c := range []struct {
		budget int64
		want   string // for the states a b a c b a
	}{{0, "------"}, {size - 1, "------"}, {size, "------"}, {2 * size, "--+---"}, {3 * size, "--+-++"}} {
		m, got := openWithCache(t, c.budget), ""
		for _, state := range "abacba" {
			result := testutil.Must(model.Decide(t.Context(), m, requestAbout(string(state))))
			got += map[bool]string{true: "+", false: "-"}[result.Usage.StateCached]
			if state == 'a' && !slices.Equal(result.Answers[0].Probabilities, fresh.Answers[0].Probabilities) {
				t.Errorf("got %v, and a new state gives %v", result.Answers[0].Probabilities, fresh.Answers[0].Probabilities)
			}
		}
		if used := qwenrun.CacheBytes(m); got != c.want || used > c.budget {
			t.Errorf("with room for %.1f states: hits %s, want %s; %d bytes used", float64(c.budget)/float64(size), got, c.want, used)
		}
	}

	for _, state := range []string{"a", "never seen"} {
		request := requestAbout(state)
		request.NoCache = true
		if testutil.Must(model.Decide(t.Context(), measured, request)).Usage.StateCached || qwenrun.CacheBytes(measured) != size {
			t.Errorf("a request about %q touched the cache that it was to bypass", state)
		}
	}
}

func TestAPreemptedPassKeepsItsAnswerWhateverBecomesOfTheCache(t *testing.T) {
	m := openWithCache(t, math.MaxInt64)
	want := testutil.Must(model.Decide(t.Context(), m, requestAbout("a"))).Answers[0].Probabilities
	size := qwenrun.CacheBytes(m)
	m = openWithCache(t, size)
	testutil.Must(model.Decide(t.Context(), m, requestAbout("a")))

	// The first evicts the state that the pass is using, and the second caches the one that it is computing.
	for _, other := range []string{"b", "a"} {
		preemptions := 0
		ctx := testdevice.AlwaysPreempted(t.Context(), func() {
			preemptions++
			testutil.Must(model.Decide(t.Context(), m, requestAbout(other)))
		})
		got := testutil.Must(model.Decide(ctx, m, requestAbout("a"))).Answers[0].Probabilities
		if preemptions == 0 || !slices.Equal(got, want) {
			t.Errorf("after %d requests about %q the answer is %v, and alone %v", preemptions, other, got, want)
		}
		if used, states := qwenrun.CacheBytes(m), qwenrun.CachedStates(m); used != size || states != 1 {
			t.Errorf("the cache counts %d bytes for %d states of %d", used, states, size)
		}
	}
}

func TestAWaitingRequestMarksItsPrefixAsRecentlyUsed(t *testing.T) {
	m := openWithCache(t, math.MaxInt64)
	testutil.Must(model.Decide(t.Context(), m, requestAbout("a")))
	m = openWithCache(t, 2*qwenrun.CacheBytes(m))
	testutil.Must(model.Decide(t.Context(), m, requestAbout("a")))
	testutil.Must(model.Decide(t.Context(), m, requestAbout("b")))

	afterAnother := func(ctx context.Context, rows []model.Row) ([]model.Output, error) {
		testutil.Must(model.Decide(ctx, m, requestAbout("c")))
		return m.Run(ctx, rows)
	}
	if !testutil.Must(m.Answer(t.Context(), requestAbout("a"), afterAnother)).Usage.StateCached {
		t.Error("the prefix was evicted while its request waited")
	}
}
