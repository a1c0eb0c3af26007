// Package orders asks a question with its options in several orders and
// averages the answers, which evens out a model's position bias.
package orders

import (
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"gavel/model"
)

// Of returns up to wanted distinct orders of q's options, each as a value for
// [model.Question.OptionOrder]. The first is q's own.
//
// The orders are rotations, evenly spaced, so that every option visits every
// part of the list. When those run out, other arrangements are rotated.
func Of(q model.Question, wanted int) [][]int {
	n := len(q.Options)
	total := Count(q, wanted)
	orders := make([][]int, 0, total)
	for index := 0; len(orders) < total; index++ {
		base := arrangement(q, index)
		rotations := min(n, total-len(orders))
		for rotation := range rotations {
			shift := rotation * n / rotations
			orders = append(orders, slices.Concat(base[shift:], base[:shift]))
		}
	}
	return orders
}

// Count is the number of orders that [Of] returns. A score's levels rise and a
// noul's false precedes its true, so only a choice has more than one.
func Count(q model.Question, wanted int) int {
	possible := 1
	for n := 2; q.Type == model.Choice && n <= len(q.Options) && possible < wanted; n++ {
		possible *= n
	}
	return max(1, min(possible, wanted))
}

// arrangement keeps the first option in place, so that none is a rotation of another.
func arrangement(q model.Question, index int) []int {
	order := make([]int, len(q.Options))
	for slot := range order {
		order[slot] = inSlot(q, slot)
	}
	if index > 0 {
		for i, slot := range combin.IndexToPermutation(nil, index, len(order)-1, len(order)-1) {
			order[1+i] = inSlot(q, 1+slot)
		}
	}
	return order
}

// Mean joins the answers that one question got in the orders of Of(q, wanted).
func Mean(answers []model.Answer, wanted int) model.Answer {
	mean := answers[0]
	if wanted == 0 {
		return mean
	}
	mean.Probabilities = make([]float64, len(mean.Options))
	for _, answer := range answers {
		for i, p := range answer.Probabilities {
			mean.Probabilities[i] += p
		}
	}
	for i := range mean.Probabilities {
		mean.Probabilities[i] /= float64(len(answers))
	}
	mean.Orders = len(answers)
	for _, answer := range answers {
		if answer.Choice() == mean.Choice() {
			mean.OrdersAgreed++
		}
	}
	return mean
}

// inSlot is the index in q.Options of the option that the model sees in a slot.
func inSlot(q model.Question, slot int) int {
	if len(q.OptionOrder) == 0 {
		return slot
	}
	return q.OptionOrder[slot]
}
