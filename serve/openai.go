package serve

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// decisions is the path that two APIs share. OpenAI's questions are an array, and Jev's an object.
func decisions(body []byte, limits Limits) (asked call, err error) {
	read, shape := systemOne, shapeOf(body)
	if shape == openAIShape {
		read = openAIDecisions
	}
	asked, err = read(body, limits)
	asked.shape = shape
	return asked, err
}

// shapeOf skims a body, which need not be valid.
func shapeOf(body []byte) shape {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return bothShapes
	}
	found, byQuestions := bothShapes, false
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		switch name, kind := token.String(), decoder.PeekKind(); {
		case name == "questions" && kind == '[':
			found, byQuestions = openAIShape, true
		case name == "questions" && kind == '{':
			found, byQuestions = jevShape, true
		case name == "input" && !byQuestions:
			found = openAIShape
		case name == "state" && !byQuestions:
			found = jevShape
		}
		if decoder.SkipValue() != nil {
			break
		}
	}
	return found
}

// openAIQuestion is a question, with what its answer must repeat.
type openAIQuestion struct {
	model.Question
	name model.Value
	// shown has a choice's values, or a score's labels.
	shown []model.Value
}

type openAICall []openAIQuestion

func openAIDecisions(body []byte, limits Limits) (call, error) {
	root, err := model.ParseValue(body)
	if err != nil {
		return call{}, err
	}
	request, err := readOpenAISettings(root)
	if err != nil {
		return call{}, err
	}
	if request.State, err = readInput(node{Value: root}.at("input")); err != nil {
		return call{}, err
	}
	questions, err := readOpenAIQuestions(node{Value: root}.at("questions"), limits)
	if err != nil {
		return call{}, err
	}
	for _, q := range questions {
		request.Questions = append(request.Questions, q.Question)
	}
	if err := request.Validate(); err != nil {
		return call{}, questions.locate(err, 0)
	}
	// An option takes up to twice the bytes that it does in Jev's reply.
	return call{requests: []*model.Request{request}, locate: questions.locate, encode: questions.encode, replyScale: 2}, nil
}

// readOpenAISettings reads the model and gavel's own fields as /v1/systemone does.
func readOpenAISettings(root model.Value) (*model.Request, error) {
	if state := (node{Value: root}).at("state"); state.Kind != model.Null {
		return nil, state.refuse("this is Jev's field, whose questions are an object; with an array of questions, send input")
	}
	return parseWithoutQuestions(tree.With(tree.Without(root, "input"), "state", model.Text("")))
}

// parseWithoutQuestions reads all of Jev's request but its questions.
func parseWithoutQuestions(root model.Value) (*model.Request, error) {
	placeholder := tree.Of("q", tree.With(tree.Of("type", model.Text("noul")), "instructions", model.Text("?")))
	request, err := model.ParseRequest(tree.JSON(tree.With(root, "questions", placeholder)))
	if err == nil {
		request.Questions = nil
	}
	return request, err
}

func readOpenAIQuestions(list node, limits Limits) (questions openAICall, err error) {
	if err := cmp.Or(list.expect("an array of questions", model.Array), limits.checkQuestions(len(list.Items))); err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for i := range list.Items {
		q, err := readOpenAIQuestion(list.item(i))
		if err != nil {
			return nil, err
		}
		// Names may be absent or repeated. An id holds its name, so that the reply's bound counts it.
		for q.ID = q.name.Text; strings.TrimSpace(q.ID) == "" || taken[q.ID]; {
			q.ID += "#" + strconv.Itoa(i)
		}
		taken[q.ID], questions = true, append(questions, q)
	}
	return questions, nil
}

func readOpenAIQuestion(n node) (q openAIQuestion, err error) {
	kind, err := n.word("type", "predicate", "choice", "score")
	if err != nil {
		return q, err
	}
	if q.Instructions, err = readContent(n.at("instructions")); err != nil {
		return q, err
	}
	if q.name, err = n.optionalText("name"); err != nil {
		return q, err
	}
	switch kind {
	case "choice":
		q.Type, err = model.Choice, cmp.Or(n.only("type", "name", "instructions", "choices"), q.readChoices(n.at("choices")))
	case "score":
		q.Type, err = model.Score, cmp.Or(n.only("type", "name", "instructions", "levels"), q.readLevels(n.at("levels")))
	default:
		q.Type, q.Options, err = model.Noul, []model.Option{{Label: "false"}, {Label: "true"}}, n.only("type", "name", "instructions")
	}
	return q, err
}

func (q *openAIQuestion) readChoices(list node) error {
	if err := q.readOptions(list, "value", "a string or a boolean", model.String, model.Bool); err != nil {
		return err
	}
	// true and "true" are two choices, which a model can only tell apart by the quotes.
	for _, word := range []string{"true", "false"} {
		text := slices.IndexFunc(q.shown, func(v model.Value) bool { return v.Kind == model.String && v.Text == word })
		if text >= 0 && slices.ContainsFunc(q.shown, func(v model.Value) bool { return v.Kind == model.Bool && v.Text == word }) {
			q.Options[text].Label = strconv.Quote(word)
		}
	}
	return nil
}

func (q *openAIQuestion) readLevels(list node) error {
	err := q.readOptions(list, "label", "a string", model.String)
	for i, option := range q.Options {
		parts := slices.DeleteFunc([]string{option.Label, option.Description.Text}, func(part string) bool { return part == "" })
		q.Options[i] = model.Option{Label: strconv.Itoa(i), Description: model.Text(strings.Join(parts, ": "))}
	}
	return err
}

func (q *openAIQuestion) readOptions(list node, key, want string, kinds ...model.Kind) error {
	if err := list.expect("an array of objects with "+key, model.Array); err != nil {
		return err
	}
	for i := range list.Items {
		item := list.item(i)
		shown := item.at(key)
		description, err := item.optionalText("description")
		if err := cmp.Or(item.expect("an object with "+key, model.Object), shown.expect(want, kinds...), err, item.only(key, "description")); err != nil {
			return err
		}
		q.shown, q.Options = append(q.shown, shown.Value), append(q.Options, model.Option{Label: shown.Text, Description: description})
	}
	return nil
}

// locate renames the field that an error is about.
func (c openAICall) locate(err error, _ int) error {
	malformed, ok := errors.AsType[*model.RequestError](err)
	if !ok || len(malformed.Path) == 0 {
		return err
	}
	located := &model.RequestError{Fault: malformed.Fault, Path: slices.Clone(malformed.Path), Reason: malformed.Reason}
	switch path := located.Path; {
	case path[0] == "state":
		located.Path = []string{"input"}
	case path[0] == "questions" && len(path) > 1:
		path[1] = strconv.Itoa(slices.IndexFunc(c, func(q openAIQuestion) bool { return q.ID == path[1] }))
		if len(path) > 2 && path[2] == "criteria" {
			path[2] = map[bool]string{true: "levels", false: "choices"}[malformed.Type == model.Score]
		} else if len(path) == 2 && malformed.Type == model.Noul {
			located.Path, located.Reason = append(path, "instructions"), "a predicate has nothing to judge; write its statement here"
		}
	}
	return located
}

// encode keeps gavel's own fields, so that a cut or a fallback shows here as well.
func (c openAICall) encode(replies []Reply) ([]byte, error) {
	reply, answers := replies[0], model.Value{Kind: model.Array}
	jev := reply.Value()
	for i, answer := range tree.At(jev, "answers").Fields {
		o := c[i].answer(reply.Answers[i])
		for _, field := range answer.Value.Fields {
			if strings.HasPrefix(field.Key, "x_") && field.Key != "x_jev_confidence" {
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
	usage.add("input_tokens_details", tree.With(tree.Of("cached_tokens", integer(cached)), "cache_write_tokens", integer(0)))
	usage.add("output_tokens_details", tree.Of("reasoning_tokens", integer(0)))
	return tree.With(tree.With(jev, "answers", answers), "usage", usage.value()).MarshalJSON()
}

func (q openAIQuestion) answer(a model.Answer) (o object) {
	if q.Type == model.Noul {
		return object{{Key: "type", Value: model.Text("predicate")}, {Key: "name", Value: q.name}, {Key: "probability", Value: float(a.Noul())}}
	}
	o.add("type", model.Text(string(q.Type)))
	o.add("name", q.name)
	if q.Type == model.Choice {
		o.add("choice", q.shown[slices.Index(a.Probabilities, slices.Max(a.Probabilities))])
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
