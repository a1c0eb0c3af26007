package model

import (
	"slices"
	"strconv"
	"strings"

	"gavel/model/internal/pyfmt"
)

const (
	noulKeys   = `the keys must be "true" and "false"`
	labelsRule = `must map "false" and "true" to two different words`
)

// ParseRequest reads the body of Jev's POST /v1/systemone, or one of the looser
// forms that the models' own servers take, and validates it. Unknown fields
// are ignored, unless they look like a misspelt or misplaced one of ours. The error is a [*RequestError].
func ParseRequest(body []byte) (*Request, error) {
	root, err := ParseValue(body)
	if err != nil {
		return nil, err
	}
	return ReadRequest(root)
}

// ReadRequest is [ParseRequest] for JSON that has been parsed.
func ReadRequest(root Value) (*Request, error) {
	request, refusal := readRequest(root)
	if refusal != nil {
		return nil, refusal
	}
	if err := request.Validate(); err != nil {
		return nil, err
	}
	return request, nil
}

func readRequest(root Value) (*Request, *RequestError) {
	if root.Kind != Object {
		err := mistyped(root, "an object with state and questions")
		err.Reason = "the request " + err.Reason
		return nil, err
	}
	if err := checkFields(root, inBody); err != nil {
		return nil, err
	}
	if _, found := root.field("state"); !found {
		return nil, refuse(FaultMissing, "this field is required; send the text or JSON to decide about").at("state")
	}
	if _, found := root.field("questions"); !found {
		return nil, refuse(FaultMissing, "this field is required; send an object that maps ids to questions").
			at("questions")
	}
	request := &Request{}
	for _, field := range root.Fields {
		if field.Key == "questions" {
			questions, err := readQuestions(field.Value)
			if err != nil {
				return nil, err
			}
			request.Questions = questions
		} else if err := request.readField(field); err != nil {
			return nil, err.at(field.Key)
		}
	}
	return request, nil
}

func (r *Request) readField(field Field) (err *RequestError) {
	v := field.Value
	if v.Kind == Null {
		return nil
	}
	switch field.Key {
	case "state":
		r.State = v
	case "model":
		r.Model, err = readString(v)
	case "overflow":
		var policy string
		policy, err = readString(v)
		r.Overflow = Overflow(policy)
	case "max_len":
		r.MaxLen, err = readCount(v, badBudget)
	case "head_max_len":
		r.HeadMaxLen, err = readCount(v, badBudget)
	case "orders":
		r.Orders, err = readCount(v, badOrders)
	case "min_confidence":
		r.MinConfidence, err = readThresholds(v)
	case "temperature":
		r.Temperature, _ = strconv.ParseFloat(v.Text, 64)
		if v.Kind != Number || r.Temperature == 0 {
			return badTemperature()
		}
	}
	return err
}

func readQuestions(v Value) ([]Question, *RequestError) {
	if v.Kind != Object {
		return nil, mistyped(v, "an object that maps ids to questions").at("questions")
	}
	questions := make([]Question, len(v.Fields))
	for i, field := range v.Fields {
		questions[i].ID = field.Key
		if err := questions[i].read(field.Value); err != nil {
			return nil, err.inQuestion(questions[i])
		}
	}
	return questions, nil
}

func (q *Question) read(v Value) (err *RequestError) {
	if v.Kind != Object {
		return mistyped(v, "an object with type, instructions and criteria")
	}
	q.Type, err = readType(v)
	if stray := checkFields(v, inQuestion); stray != nil {
		return stray // A misspelt "type" explains a missing one.
	}
	if err != nil {
		return err.at("type")
	}
	q.Instructions, _ = v.field("instructions")

	criteria, found := v.field("criteria")
	switch {
	case q.Type == Noul:
		err = q.readNoulCriteria(criteria)
	case !found:
		err = refuse(FaultMissing, "this field is required; a %s question lists its options here", q.Type)
	case q.Type == Choice:
		q.Options, err = readChoiceCriteria(criteria)
	default:
		q.Options, err = readScoreCriteria(criteria)
	}
	if err != nil {
		return err.at("criteria")
	}

	labels, _ := v.field("labels")
	q.NoulLabels, err = readNoulLabels(labels)
	if err != nil {
		return err.at("labels")
	}
	order, _ := v.field("option_order")
	q.OptionOrder, err = readOrder(order)
	if err != nil {
		return err.at("option_order")
	}
	return nil
}

func readType(question Value) (Type, *RequestError) {
	v, found := question.field("type")
	if !found {
		return "", refuse(FaultMissing, "this field is required; use choice, score or noul")
	}
	name, err := readString(v)
	if err != nil {
		return "", err
	}
	return Type(name), checkType(Type(name))
}

func readChoiceCriteria(v Value) ([]Option, *RequestError) {
	if v.Kind != Object && v.Kind != Array {
		return nil, mistyped(v, "an object that maps labels to descriptions, or an array of labels")
	}
	options := make([]Option, 0, len(v.Fields)+len(v.Items))
	for _, field := range v.Fields {
		options = append(options, Option{Label: field.Key, Description: field.Value})
	}
	for i, item := range v.Items {
		// Upstream reads a label that is not a string as Python prints it.
		label := item.Text
		switch item.Kind {
		case String:
		case Number:
			label = pyfmt.Number(label)
		case Bool:
			label = strings.ToUpper(label[:1]) + label[1:]
		default:
			return nil, mistyped(item, "a string, a number or a boolean").at(strconv.Itoa(i))
		}
		options = append(options, Option{Label: label})
	}
	return options, nil
}

func readScoreCriteria(v Value) ([]Option, *RequestError) {
	if v.Kind != Array {
		return nil, mistyped(v, "an array of levels, lowest first")
	}
	levels := make([]Option, len(v.Items))
	for i, item := range v.Items {
		levels[i] = Option{Label: strconv.Itoa(i), Description: item}
	}
	return levels, nil
}

func (q *Question) readNoulCriteria(v Value) *RequestError {
	if v.Kind != Null && v.Kind != Object {
		return mistyped(v, `an object with "true" and "false", or null`)
	}
	q.Options = []Option{{Label: "false"}, {Label: "true"}}
	for _, field := range v.Fields {
		i := slices.IndexFunc(q.Options, func(o Option) bool { return o.Label == strings.ToLower(field.Key) })
		if i < 0 {
			return refuse(FaultValue, "%s would not be read; %s", quote(field.Key), noulKeys)
		}
		q.Options[i].Description = field.Value
		q.NoulNulls[i] = field.Value.Kind == Null
		if q.NoulNulls[i] {
			q.Options[i].Description = Text("")
		}
	}
	return nil
}

func readNoulLabels(v Value) ([]string, *RequestError) {
	if v.Kind == Null {
		return nil, nil
	}
	no, _ := v.field("false")
	yes, _ := v.field("true")
	if len(v.Fields) != 2 || no.Kind != String || yes.Kind != String {
		return nil, refuse(FaultValue, labelsRule)
	}
	return []string{strings.TrimFunc(no.Text, pyfmt.IsSpace), strings.TrimFunc(yes.Text, pyfmt.IsSpace)}, nil
}

func readOrder(v Value) ([]int, *RequestError) {
	if v.Kind == Null {
		return nil, nil
	}
	if v.Kind != Array {
		return nil, mistyped(v, "an array of option indexes")
	}
	order := make([]int, len(v.Items))
	for i, item := range v.Items {
		index, err := strconv.Atoi(item.Text)
		if item.Kind != Number || err != nil {
			return nil, refuse(FaultValue, "must be the index of an option, counted from 0").at(strconv.Itoa(i))
		}
		order[i] = index
	}
	return order, nil
}

func readCount(v Value, bad func() *RequestError) (int, *RequestError) {
	count, err := strconv.Atoi(v.Text)
	if v.Kind != Number || err != nil || count < 1 {
		return 0, bad()
	}
	return count, nil
}

func readString(v Value) (string, *RequestError) {
	if v.Kind != String {
		return "", mistyped(v, "a string")
	}
	return v.Text, nil
}

func mistyped(v Value, want string) *RequestError {
	kinds := [...]string{
		Null: "null", Bool: "a boolean", Number: "a number", String: "a string", Array: "an array", Object: "an object",
	}
	return refuse(FaultValue, "must be %s, not %s", want, kinds[v.Kind])
}
