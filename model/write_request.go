package model

import (
	"maps"
	"slices"
	"strconv"
)

// Value returns a valid request as the body of POST /v1/systemone, which [ReadRequest]
// reads back. Fields that are not set are left out.
func (r *Request) Value() Value {
	body := Value{Kind: Object}
	if r.Model != "" {
		body.add("model", Text(r.Model))
	}
	body.add("state", r.State)
	body.add("questions", QuestionsValue(r.Questions))

	if r.Overflow != "" {
		body.add("overflow", Text(string(r.Overflow)))
	}
	addUnlessZero := func(key string, x float64) {
		if x != 0 {
			body.add(key, number(x))
		}
	}
	addUnlessZero("max_len", float64(r.MaxLen))
	addUnlessZero("head_max_len", float64(r.HeadMaxLen))
	addUnlessZero("orders", float64(r.Orders))
	addUnlessZero("temperature", r.Temperature)
	if len(r.MinConfidence) > 0 {
		thresholds := Value{Kind: Object}
		for _, key := range slices.Sorted(maps.Keys(r.MinConfidence)) {
			thresholds.add(key, number(r.MinConfidence[key]))
		}
		body.add("min_confidence", thresholds)
	}
	return body
}

// QuestionsValue returns valid questions as a request holds them: an object, by id.
func QuestionsValue(questions []Question) Value {
	byID := Value{Kind: Object}
	for _, q := range questions {
		byID.add(q.ID, q.value())
	}
	return byID
}

func (q Question) value() Value {
	question := Value{Kind: Object}
	question.add("type", Text(string(q.Type)))
	if q.Instructions.Kind == Null {
		question.add("instructions", Text("")) // Jev requires the field.
	} else {
		question.add("instructions", q.Instructions)
	}
	if criteria := q.criteria(); len(criteria.Items)+len(criteria.Fields) > 0 {
		question.add("criteria", criteria)
	}
	if q.NoulLabels != nil {
		labels := Value{Kind: Object}
		labels.add("false", Text(q.NoulLabels[0]))
		labels.add("true", Text(q.NoulLabels[1]))
		question.add("labels", labels)
	}
	if q.OptionOrder != nil {
		order := Value{Kind: Array}
		for _, index := range q.OptionOrder {
			order.Items = append(order.Items, number(float64(index)))
		}
		question.add("option_order", order)
	}
	return question
}

func (q Question) criteria() Value {
	if q.Type == Score {
		levels := Value{Kind: Array}
		for _, option := range q.Options {
			levels.Items = append(levels.Items, option.Description)
		}
		return levels
	}
	descriptions := Value{Kind: Object}
	for i, option := range q.Options {
		switch {
		case q.Type == Noul && q.NoulNulls[i]:
			descriptions.add(option.Label, Value{})
		case q.Type == Choice || option.Description.Kind != Null:
			descriptions.add(option.Label, option.Description)
		}
	}
	return descriptions
}

func (v *Value) add(key string, value Value) { v.Fields = append(v.Fields, Field{key, value}) }

func number(x float64) Value { return Value{Kind: Number, Text: strconv.FormatFloat(x, 'f', -1, 64)} }
