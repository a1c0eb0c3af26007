package serve

import (
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// encode keeps gavel's own fields, so that a cut or a fallback shows here as well.
func (c openAICall) encode(replies []Reply) model.Value {
	reply := replies[0]
	var answers []model.Value
	jev := reply.Value()
	for i, answer := range tree.At(jev, "answers").Fields {
		o := c[i].answer(reply.Answers[i])
		for _, field := range answer.Value.Fields {
			isOwn := strings.HasPrefix(field.Key, "x_") || field.Key == "answer_confidence"
			if isOwn && field.Key != "x_jev_confidence" {
				o.Fields = append(o.Fields, field)
			}
		}
		answers = append(answers, o)
	}
	cached := 0
	if reply.Usage.StateCached {
		cached = min(reply.Usage.StateTokens-reply.Usage.StateTokensDropped, reply.Usage.InputTokens)
	}
	usage := tree.At(jev, "usage")
	tree.Add(&usage, "total_tokens", reply.Usage.InputTokens)
	tree.Add(&usage, "input_tokens_details", tree.Of("cached_tokens", cached, "cache_write_tokens", 0))
	tree.Add(&usage, "output_tokens_details", tree.Of("reasoning_tokens", 0))
	return tree.With(tree.With(jev, "answers", answers), "usage", usage)
}

func (q openAIQuestion) answer(a model.Answer) model.Value {
	if q.Type == model.Noul {
		return tree.Of("type", "predicate", "name", q.name, "probability", a.Noul())
	}
	o := tree.Of("type", string(q.Type), "name", q.name)
	if q.Type == model.Choice {
		tree.Add(&o, "choice", q.shown[likeliest(a)])
	} else {
		tree.Add(&o, "score", a.Score())
	}
	entries := make([]model.Value, len(q.shown))
	for i, shown := range q.shown {
		entries[i] = tree.Of("value", shown, "probability", a.Probabilities[i])
		if q.Type == model.Score {
			entries[i] = tree.Of("value", i, "label", shown, "probability", a.Probabilities[i])
		}
	}
	tree.Add(&o, "confidence", a.Confidence(), "probabilities", entries)
	return o
}
