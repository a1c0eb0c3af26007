package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/schema"
	"gavel/model/tree"
)

// soleID is the id of a question that was given none.
const soleID = "answer"

// Asks is what is asked of a state.
type Asks struct {
	// Request lacks a state, and never holds a label. Spelling is that request with the escapes of its file.
	Request   model.Value
	Spelling  []byte
	Questions []Question

	schema *schema.Schema
}

// Answer returns an option of a question as people write it, or the value that it stands for in a schema.
func (a *Asks) Answer(question, option int) model.Value {
	if a.schema != nil {
		return a.schema.Value(question, option)
	}
	return model.Text(a.Questions[question].Names()[option])
}

func readSchema(path string) (*Asks, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	asks := &Asks{}
	given, err := tree.ParseObject([]byte(text))
	if err == nil {
		asks.schema, err = schema.Parse(given)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	asks.Request = tree.Of("questions", asks.schema.Questions())
	asks.Spelling = tree.JSON(asks.Request)
	asks.Questions, err = Questions(asks.Request)
	return asks, err
}

// readAsks accepts a question, an object of questions by their ids, or a whole
// request, whose other fields are then sent too.
func readAsks(path string) (*Asks, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	given, err := tree.ParseObject([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; write the questions as in a request", path, err)
	}
	var members []string
	spelt := spellings([]byte(text))
	for _, field := range given.Fields {
		if key, _ := json.Marshal(field.Key); field.Key != "state" || spelt["questions"] == nil {
			members = append(members, fmt.Sprintf("%s:%s", key, spelt[field.Key]))
		}
	}
	request := "{" + strings.Join(members, ",") + "}"
	if spelt["questions"] == nil {
		hasType := slices.ContainsFunc(given.Fields, func(f model.Field) bool { return f.Key == "type" && f.Value.Kind != model.Object })
		if hasType || len(given.Fields) == 0 || given.Fields[0].Value.Kind != model.Object {
			request = `{"` + soleID + `":` + request + "}"
		}
		request = `{"questions":` + request + "}"
	}
	asks := &Asks{Spelling: []byte(request)}
	asks.Request, _ = model.ParseValue(asks.Spelling) // Null is refused next.
	if asks.Questions, err = Questions(asks.Request); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return asks, nil
}

// spellings has each field of a valid object as the text spelt it, less the spaces.
// A result file knows its questions by a digest of that.
func spellings(object []byte) (spelt map[string]json.RawMessage) {
	var compact bytes.Buffer
	_ = errors.Join(json.Compact(&compact, object), json.Unmarshal(compact.Bytes(), &spelt))
	return spelt
}
