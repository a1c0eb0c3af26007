package tools

import (
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/schema"
	"gavel/model/tree"
)

// Call is a call of a tool. Its arguments are unread, so that a server can count their cost first.
type Call struct {
	Arguments []byte
	// TakesSchema says that the arguments may stand for more than their own size.
	TakesSchema bool
	// Admit, when set, may refuse JSON that came inside a string, before that is parsed.
	Admit func(text []byte) error

	trained    func(name string) model.Value
	schema     *schema.Schema
	thresholds model.Thresholds
}

// Read returns the request that the arguments make, and its body for /v1/systemone.
func (c *Call) Read() (*model.Request, model.Value, error) {
	body, err := c.readBody()
	if err != nil {
		return nil, body, err
	}
	request, err := model.ReadRequest(body)
	if err != nil {
		return nil, body, err
	}
	c.thresholds = request.MinConfidence
	return request, body, nil
}

func (c *Call) readBody() (model.Value, error) {
	body, err := c.readArguments()
	if err != nil {
		return body, err
	}
	given := tree.At(body, "schema")
	switch {
	case !c.TakesSchema && given.Kind != model.Null:
		return body, refuse("schema", "this tool would not read it; call "+schemaTool)
	case !c.TakesSchema:
		return c.withTrained(body), nil
	case tree.At(body, "questions").Kind != model.Null:
		return body, refuse("questions", "this tool would not read them; call "+decideTool)
	}
	c.schema, err = schema.Parse(given)
	if err != nil {
		return body, refuse("schema", err.Error())
	}
	return tree.With(tree.Without(body, "schema"), "questions", c.schema.Questions()), nil
}

// withTrained gives a call that has no questions those of its model, if that is a trained head.
func (c *Call) withTrained(body model.Value) model.Value {
	given := tree.At(body, "questions")
	hasNone := given.Kind == model.Null || given.Kind == model.Object && len(given.Fields) == 0
	if !hasNone || body.Kind != model.Object {
		return body
	}
	questions := c.trained(tree.At(body, "model").Text)
	if questions.Kind == model.Null {
		return body
	}
	return tree.With(body, "questions", questions)
}

// The arguments, and the fields of a question, that can never be strings.
var (
	typedArguments = []string{
		"questions", "schema", "min_confidence", "temperature", "orders", "max_len", "head_max_len",
	}
	typedFields = []string{"criteria", "labels", "option_order"}
)

// readArguments parses a string wherever none can stand, since many agents send nested JSON as text.
func (c *Call) readArguments() (model.Value, error) {
	if len(c.Arguments) == 0 {
		return model.Value{Kind: model.Object}, nil
	}
	arguments, err := model.ParseValue(c.Arguments)
	if err != nil {
		return arguments, err
	}
	if err := c.unquote(&arguments, "arguments", typedArguments); err != nil {
		return arguments, err
	}
	questions := tree.At(arguments, "questions").Fields
	for i := range questions {
		if err := c.unquote(&questions[i].Value, "questions", typedFields); err != nil {
			return arguments, err
		}
	}
	return arguments, nil
}

// unquote parses v if it is a string, and then each of the named fields that is one.
func (c *Call) unquote(v *model.Value, name string, fields []string) error {
	if v.Kind == model.String {
		text := []byte(strings.TrimSpace(v.Text))
		if len(text) == 0 {
			*v = model.Value{} // A form's field that was left empty.
			return nil
		}
		if c.Admit != nil {
			if err := c.Admit(text); err != nil {
				return err
			}
		}
		parsed, err := model.ParseValue(text)
		if err != nil {
			return refuse(name, "is a string, and its text is not JSON: "+err.Error())
		}
		*v = parsed
	}
	for i, field := range v.Fields {
		if !slices.Contains(fields, field.Key) {
			continue
		}
		if err := c.unquote(&v.Fields[i].Value, field.Key, nil); err != nil {
			return err
		}
	}
	return nil
}

func refuse(argument, reason string) error {
	return &model.RequestError{Fault: model.FaultValue, Path: []string{argument}, Reason: reason}
}
