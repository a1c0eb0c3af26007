package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gavel/model/internal/pyfmt"
)

const (
	// maxOptions and maxLevels are Jev's limits.
	maxOptions = 255
	maxLevels  = 10
	// maxBudget is the limit of upstream's server, and its encoders' last position.
	maxBudget = 8192
	maxOrders = 16
)

// Validate returns a [*RequestError] if r is malformed, whatever the model.
// [ParseRequest] and every [Model] call it.
func (r *Request) Validate() error {
	if err := r.check(); err != nil {
		return err
	}
	return nil
}

func (r *Request) check() *RequestError {
	if r == nil {
		return refuse(FaultMissing, "the request is nil")
	}
	if err := r.State.check(0); err != nil {
		return err.at("state")
	}
	if len(r.Questions) == 0 {
		return refuse(FaultEmpty, "there is no question; send at least one").at("questions")
	}
	ids := make(map[string]bool, len(r.Questions))
	for _, q := range r.Questions {
		if strings.TrimSpace(q.ID) == "" {
			return refuse(FaultRule, "a question's id is empty; give it a name").at("questions")
		}
		if ids[q.ID] {
			return refuse(FaultRule, "two questions have the id %s; give each its own", quote(q.ID)).at("questions")
		}
		ids[q.ID] = true
		if err := cmp.Or(checkText(q.ID), q.check()); err != nil {
			return err.inQuestion(q)
		}
	}
	if err := r.Overflow.Validate(); err != nil {
		return refuse(FaultValue, "%v", err).at("overflow")
	}
	if r.MaxLen < 0 || r.MaxLen > maxBudget {
		return badBudget().at("max_len")
	}
	if r.HeadMaxLen < 0 || r.HeadMaxLen > maxBudget {
		return badBudget().at("head_max_len")
	}
	if r.Orders < 0 || r.Orders > maxOrders {
		return badOrders().at("orders")
	}
	if r.Temperature != 0 && !(r.Temperature >= 0.01 && r.Temperature <= 100) {
		return badTemperature().at("temperature")
	}
	if r.MaxTokens < 0 {
		return refuse(FaultValue, "MaxTokens is %d; use 0 for no limit", r.MaxTokens)
	}
	if err := r.MinConfidence.check(); err != nil {
		return err.at("min_confidence")
	}
	return nil
}

func (q Question) check() *RequestError {
	if err := checkType(q.Type); err != nil {
		return err.at("type")
	}
	if err := q.Instructions.check(0); err != nil {
		return err.at("instructions")
	}
	if err := cmp.Or(q.checkOptionCount(), q.checkOptions()); err != nil {
		return err.at("criteria")
	}
	described := func(o Option) bool { return !o.Description.IsBlank() }
	if q.Type == Noul && q.Instructions.IsBlank() && !slices.ContainsFunc(q.Options, described) {
		return refuse(FaultRule, "a noul question has nothing to judge; give it instructions or criteria")
	}
	if err := q.checkNoulLabels(); err != nil {
		return err.at("labels")
	}
	if err := q.checkOrder(); err != nil {
		return err.at("option_order")
	}
	return nil
}

func checkType(t Type) *RequestError {
	switch {
	case t.known():
		return nil
	case t == "box":
		return refuse(FaultUsage, "a box question needs an image, and gavel reads text only; use choice, score or noul")
	}
	return refuse(FaultUsage, "unknown question type %s; use choice, score or noul", quote(string(t)))
}

func (q Question) checkOptionCount() *RequestError {
	switch n := len(q.Options); {
	case q.Type == Noul && n != 2:
		return refuse(FaultRule, `a noul question has the 2 options "false" and "true", not %d`, n)
	case q.Type == Choice && (n < 1 || n > maxOptions):
		return refuse(FaultRule, "a choice question has %d options; send 1 to %d", n, maxOptions)
	case q.Type == Score && (n < 1 || n > maxLevels):
		return refuse(FaultRule, "a score question has %d levels; send 1 to %d", n, maxLevels)
	}
	return nil
}

func (q Question) checkOptions() *RequestError {
	labels := map[string]bool{}
	levels := map[string]bool{}
	for i, option := range q.Options {
		if err := cmp.Or(checkText(option.Label), option.Description.check(0)); err != nil {
			return err.at(option.Label)
		}
		if q.Type == Choice && labels[option.Label] {
			return refuse(FaultValue, "two options have the label %s; give each its own", quote(option.Label))
		}
		labels[option.Label] = true
		if q.Type != Score {
			continue
		}
		if err := checkLevel(option.Description, levels); err != nil {
			return err.at(strconv.Itoa(i))
		}
	}
	return nil
}

// checkLevel adds a score's level to those seen, by the text that a model reads.
func checkLevel(level Value, seen map[string]bool) *RequestError {
	text := strings.TrimSpace(level.Text)
	if len(level.Items)+len(level.Fields) > 0 {
		text = level.PythonJSON()
	}
	if text == "" {
		return refuse(FaultValue, "a level cannot be null or empty; describe it")
	}
	if seen[text] {
		return refuse(FaultValue, "two levels are %s; describe each in its own way", quote(text))
	}
	seen[text] = true
	return nil
}

func (q Question) checkNoulLabels() *RequestError {
	if q.NoulLabels == nil {
		return nil
	}
	if q.Type != Noul {
		return refuse(FaultValue, "only a noul question takes labels; remove this field")
	}
	if len(q.NoulLabels) != 2 {
		return refuse(FaultValue, labelsRule)
	}
	no := strings.TrimFunc(q.NoulLabels[0], pyfmt.IsSpace)
	yes := strings.TrimFunc(q.NoulLabels[1], pyfmt.IsSpace)
	if no == "" || yes == "" || no == yes {
		return refuse(FaultValue, labelsRule)
	}
	return cmp.Or(checkText(no), checkText(yes))
}

func (q Question) checkOrder() *RequestError {
	if q.OptionOrder == nil {
		return nil
	}
	n := len(q.Options)
	valid := len(q.OptionOrder) == n
	for i, index := range slices.Sorted(slices.Values(q.OptionOrder)) {
		valid = valid && index == i
	}
	if !valid {
		return refuse(FaultValue, "must hold each of the numbers 0 to %d once", n-1)
	}
	return nil
}

func badBudget() *RequestError {
	return refuse(FaultValue, "must be a whole number of tokens from 1 to %d", maxBudget)
}

func badOrders() *RequestError {
	return refuse(FaultValue, "must be a whole number of option orders from 1 to %d", maxOrders)
}

func badTemperature() *RequestError {
	return refuse(FaultValue, "must be a number from 0.01 to 100, where 1 changes nothing; "+
		"answers are never sampled, so leave it out in place of 0")
}
