package laya

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/internal/testutil"
	"gavel/model"
)

func expectProbabilities(t *testing.T, got model.Answer, weights ...float64) {
	t.Helper()
	sum := 0.0
	for _, weight := range weights {
		sum += weight
	}
	want := make([]float64, len(weights))
	for i, weight := range weights {
		want[i] = weight / sum
	}
	if diff := cmp.Diff(want, got.Probabilities, cmpopts.EquateApprox(1e-6, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestWhichWindowAnswers(t *testing.T) {
	odds := [][]float64{{3, 2}, {9, 1}, {1, 4}}
	for kind, want := range map[model.Type][]float64{model.Choice: {9, 1}, model.Score: {9, 1}, model.Noul: {1, 4}} {
		j := new(judge)
		j.logit = func(_ seen, slot int) float64 { return math.Log(odds[len(j.rows)-1][slot]) }
		r := request(900, question(kind, 10, 3, 3))
		r.Overflow = inWindows
		expectProbabilities(t, testutil.Must(j.answer(r)).Answers[0], want...)
	}
}

func TestALoserKeepsItsRatioToItsWinner(t *testing.T) {
	odds := map[[2]int][]float64{{0, 1}: {1, 4}, {2, 3}: {2, 1}, {1, 2}: {1, 3}}
	j := &judge{logit: func(row seen, slot int) float64 { return math.Log(odds[[2]int(row.options)][slot]) }}
	expectProbabilities(t, testutil.Must(j.answer(request(5, question(model.Choice, 10, alike(4, 200)...)))).Answers[0], 0.25, 1, 3, 1.5)
	if j.calls != 2 {
		t.Errorf("%d calls, want one for each round", j.calls)
	}
}

func TestGroupsAreNearEqualAndInOrder(t *testing.T) {
	j := new(judge)
	testutil.Must(j.answer(request(5, question(model.Choice, 10, alike(151, 3)...))))
	var sizes, options []int
	for _, row := range j.rows[:len(j.rows)-1] {
		sizes, options = append(sizes, len(row.options)), append(options, row.options...)
	}
	if len(sizes) != 10 || slices.Min(sizes) != 15 || slices.Max(sizes) != 16 || len(options) != 151 || !slices.IsSorted(options) {
		t.Errorf("got groups of %v, holding %v", sizes, options)
	}
}

func TestOrdersCancelALikingForTheFirstSlot(t *testing.T) {
	j := &judge{logit: func(row seen, slot int) float64 {
		return math.Log([]float64{3, 1, 1}[slot] * []float64{1, 1, 2}[row.options[slot]])
	}}
	noul := question(model.Noul, 10, 3, 3)
	noul.ID = "noul"
	r := request(5, question(model.Choice, 10, 3, 3, 3), noul)
	if got := testutil.Must(j.answer(r)).Answers[0]; got.Choice() != got.Options[0].Label || got.Orders != 0 {
		t.Fatalf("in one order, got %+v", got)
	}
	r.Orders = 3
	result := testutil.Must(j.answer(r))
	expectProbabilities(t, result.Answers[0], 3./6+1./6+1./8, 1./6+3./6+1./8, 2./6+2./6+6./8)
	got := []int{result.Answers[0].Orders, result.Answers[0].OrdersAgreed, result.Answers[1].Orders, result.Answers[1].OrdersAgreed, result.Usage.Rows}
	if !slices.Equal(got, []int{3, 1, 1, 1, 4}) {
		t.Errorf("got orders, agreement and rows %v", got)
	}
}
