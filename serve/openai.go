package serve

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// readDecisions reads the path that two APIs share.
func readDecisions(root model.Value, limits Limits) (call, error) {
	if shapeOf(root) == openAIShape {
		return readOpenAI(root, limits)
	}
	return readSystemOne(root, limits)
}

// openAIQuestion is a question, with what its answer must repeat.
type openAIQuestion struct {
	model.Question
	name model.Value
	// shown has a choice's values, or a score's labels.
	shown []model.Value
}

type openAICall []openAIQuestion

func readOpenAI(root model.Value, limits Limits) (call, error) {
	body := node{Value: root}
	if state := body.at("state"); state.Kind != model.Null {
		return call{}, state.refuse("this is Jev's field, whose questions are an object; " +
			"with an array of questions, send input")
	}
	// The model and gavel's own fields are read as /v1/systemone reads them.
	request, err := readWithoutQuestions(tree.With(tree.Without(root, "input"), "state", ""))
	if err != nil {
		return call{}, err
	}
	request.State, err = readInput(body.at("input"))
	if err != nil {
		return call{}, err
	}
	questions, err := readOpenAIQuestions(body.at("questions"), limits)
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
	requests := []*model.Request{request}
	return call{requests: requests, locate: questions.locate, encode: questions.encode, replyScale: 2}, nil
}

// readWithoutQuestions reads all of Jev's request but its questions.
func readWithoutQuestions(root model.Value) (*model.Request, error) {
	placeholder := tree.Of("q", tree.Of("type", "noul", "instructions", "?"))
	request, err := model.ReadRequest(tree.With(root, "questions", placeholder))
	if err != nil {
		return nil, err
	}
	request.Questions = nil
	return request, nil
}

func readOpenAIQuestions(list node, limits Limits) (openAICall, error) {
	if err := list.expect("an array of questions", model.Array); err != nil {
		return nil, err
	}
	if err := limits.checkQuestions(len(list.Items)); err != nil {
		return nil, err
	}
	var questions openAICall
	taken := map[string]bool{}
	for i := range list.Items {
		q, err := readOpenAIQuestion(list.item(i))
		if err != nil {
			return nil, err
		}
		// Names may be absent or repeated. An id holds its name, so that the reply's bound counts it.
		q.ID = q.name.Text
		for strings.TrimSpace(q.ID) == "" || taken[q.ID] {
			q.ID += "#" + strconv.Itoa(i)
		}
		taken[q.ID] = true
		questions = append(questions, q)
	}
	return questions, nil
}

func readOpenAIQuestion(n node) (q openAIQuestion, err error) {
	kind, err := n.word("type", "predicate", "choice", "score")
	if err != nil {
		return q, err
	}
	q.Instructions, err = readContent(n.at("instructions"))
	if err != nil {
		return q, err
	}
	q.name, err = n.optionalText("name")
	if err != nil {
		return q, err
	}
	switch kind {
	case "choice":
		q.Type = model.Choice
		err = cmp.Or(n.only("type", "name", "instructions", "choices"), q.readChoices(n.at("choices")))
	case "score":
		q.Type = model.Score
		err = cmp.Or(n.only("type", "name", "instructions", "levels"), q.readLevels(n.at("levels")))
	default:
		q.Type = model.Noul
		q.Options = []model.Option{{Label: "false"}, {Label: "true"}}
		err = n.only("type", "name", "instructions")
	}
	return q, err
}

func (q *openAIQuestion) readChoices(list node) error {
	if err := q.readOptions(list, "value", "a string or a boolean", model.String, model.Bool); err != nil {
		return err
	}
	// true and "true" are two choices, which a model can only tell apart by the quotes.
	for _, word := range []string{"true", "false"} {
		index := func(kind model.Kind) int {
			return slices.IndexFunc(q.shown, func(v model.Value) bool { return v.Kind == kind && v.Text == word })
		}
		text := index(model.String)
		if text >= 0 && index(model.Bool) >= 0 {
			q.Options[text].Label = strconv.Quote(word)
		}
	}
	return nil
}

func (q *openAIQuestion) readLevels(list node) error {
	err := q.readOptions(list, "label", "a string", model.String)
	for i, option := range q.Options {
		parts := []string{option.Label, option.Description.Text}
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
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
		err = cmp.Or(
			item.expect("an object with "+key, model.Object), shown.expect(want, kinds...),
			err, item.only(key, "description"))
		if err != nil {
			return err
		}
		q.shown = append(q.shown, shown.Value)
		q.Options = append(q.Options, model.Option{Label: shown.Text, Description: description})
	}
	return nil
}

// locate renames the field that an error is about.
func (c openAICall) locate(err error, _ int) error {
	malformed, ok := errors.AsType[*model.RequestError](err)
	if !ok || len(malformed.Path) == 0 {
		return err
	}
	path := slices.Clone(malformed.Path)
	located := &model.RequestError{Fault: malformed.Fault, Path: path, Reason: malformed.Reason}
	if path[0] == "state" {
		located.Path = []string{"input"}
	}
	if path[0] != "questions" || len(path) == 1 {
		return located
	}
	path[1] = strconv.Itoa(slices.IndexFunc(c, func(q openAIQuestion) bool { return q.ID == path[1] }))
	inOptions := len(path) > 2 && path[2] == "criteria"
	switch {
	case inOptions && malformed.Type == model.Score:
		path[2] = "levels"
	case inOptions:
		path[2] = "choices"
	case len(path) == 2 && malformed.Type == model.Noul && malformed.Fault == model.FaultRule:
		located.Path = append(path, "instructions")
		located.Reason = "a predicate has nothing to judge; write its statement here"
	}
	return located
}
