package serve

import (
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// encode keeps gavel's own fields, so that a cut or a fallback shows here as well.
func (c openAICall) encode(replies []Reply) ([]byte, error) {
	reply := replies[0]
	answers := model.Value{Kind: model.Array}
	jev := reply.Value()
	for i, answer := range tree.At(jev, "answers").Fields {
		o := c[i].answer(reply.Answers[i])
		for _, field := range answer.Value.Fields {
			isOwn := strings.HasPrefix(field.Key, "x_") || field.Key == "answer_confidence"
			if isOwn && field.Key != "x_jev_confidence" {
				o = append(o, field)
			}
		}
		answers.Items = append(answers.Items, o.value())
	}
	cached := 0
	if reply.Usage.StateCached {
		cached = min(reply.Usage.StateTokens-reply.Usage.StateTokensDropped, reply.Usage.InputTokens)
	}
	usage := object(tree.At(jev, "usage").Fields)
	usage.add("total_tokens", integer(reply.Usage.InputTokens))
	details := tree.With(tree.Of("cached_tokens", integer(cached)), "cache_write_tokens", integer(0))
	usage.add("input_tokens_details", details)
	usage.add("output_tokens_details", tree.Of("reasoning_tokens", integer(0)))
	return tree.With(tree.With(jev, "answers", answers), "usage", usage.value()).MarshalJSON()
}

func (q openAIQuestion) answer(a model.Answer) (o object) {
	if q.Type == model.Noul {
		o.add("type", model.Text("predicate"))
		o.add("name", q.name)
		o.add("probability", float(a.Noul()))
		return o
	}
	o.add("type", model.Text(string(q.Type)))
	o.add("name", q.name)
	if q.Type == model.Choice {
		o.add("choice", q.shown[likeliest(a)])
	} else {
		o.add("score", float(a.Score()))
	}
	o.add("confidence", float(a.Confidence()))
	probabilities := model.Value{Kind: model.Array}
	for i, shown := range q.shown {
		entry := object{{Key: "value", Value: shown}}
		if q.Type == model.Score {
			entry = object{{Key: "value", Value: integer(i)}, {Key: "label", Value: shown}}
		}
		entry.add("probability", float(a.Probabilities[i]))
		probabilities.Items = append(probabilities.Items, entry.value())
	}
	o.add("probabilities", probabilities)
	return o
}
