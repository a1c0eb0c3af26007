package orders

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gavel/model"
)

func question(kind model.Type, options int) model.Question {
	return model.Question{Type: kind, Options: make([]model.Option, options)}
}

func TestOrdersAreDistinctAndStartWithTheRequests(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for options, possible := range map[int]int{1: 1, 2: 2, 3: 6, 4: 24, 5: 120, 8: 40320, 15: 1e9, 16: 1e9, 255: 1e9} {
		for wanted := range 17 {
			q := question(model.Choice, options)
			q.OptionOrder = random.Perm(options)
			orders, distinct, visits := Of(q, wanted), map[string]bool{}, map[[2]int]int{}
			for _, order := range orders {
				distinct[fmt.Sprint(order)] = true
				if !slices.Equal(slices.Sorted(slices.Values(order)), slices.Sorted(slices.Values(q.OptionOrder))) {
					t.Errorf("%v is no order of %d options", order, options)
				}
				for slot, option := range order {
					visits[[2]int{slot, option}]++
				}
			}
			if want := max(1, min(wanted, possible)); len(orders) != want || len(distinct) != want || !slices.Equal(orders[0], q.OptionOrder) {
				t.Errorf("%d orders of %v are %v", wanted, q.OptionOrder, orders)
			}
			for place, count := range visits {
				if count > (len(orders)+options-1)/options {
					t.Errorf("%d orders of %d options have %v %d times", wanted, options, place, count)
				}
			}
		}
	}
}

func TestOrdersAreEvenlySpacedRotations(t *testing.T) {
	want := [][]int{{0, 1, 2, 3, 4, 5}, {2, 3, 4, 5, 0, 1}, {4, 5, 0, 1, 2, 3}}
	if diff := cmp.Diff(want, Of(question(model.Choice, 6), 3)); diff != "" {
		t.Error(diff)
	}
}

func TestAScoreAndANoulKeepTheirOrder(t *testing.T) {
	for _, kind := range []model.Type{model.Score, model.Noul} {
		if diff := cmp.Diff([][]int{{0, 1}}, Of(question(kind, 2), 8)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMean(t *testing.T) {
	options := []model.Option{{Label: "a"}, {Label: "b"}}
	var answers []model.Answer
	for _, p := range []float64{0.625, 0.25, 0.375, 0.25} {
		answers = append(answers, model.Answer{ID: "q", Options: options, Probabilities: []float64{p, 1 - p}})
	}
	want := model.Answer{ID: "q", Options: options, Probabilities: []float64{0.375, 0.625}, Orders: 4, OrdersAgreed: 3}
	if diff := cmp.Diff(want, Mean(answers, 4)); diff != "" {
		t.Error(diff)
	}
}
