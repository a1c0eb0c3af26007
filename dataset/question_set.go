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

// QuestionSet is the questions that are put to a state.
type QuestionSet struct {
	// Request lacks a state, and never holds a label.
	Request model.Value
	// RequestJSON is Request as compact JSON with the escapes of its file. Stored files know it by its digest.
	RequestJSON []byte
	Questions   []Question

	schema *schema.Schema
	// stateKey is the key under which the instructions expect the text, as in Laya's files of questions.
	stateKey string
}

func newQuestionSet(request model.Value) (*QuestionSet, error) {
	questions, err := Questions(request)
	if err != nil {
		return nil, err
	}
	return &QuestionSet{Request: request, RequestJSON: tree.JSON(request), Questions: questions}, nil
}

// Answer returns an option of a question as people write it, or the value that it stands for in a schema.
func (a *QuestionSet) Answer(question, option int) model.Value {
	if a.schema != nil {
		return a.schema.Value(question, option)
	}
	return model.Text(a.Questions[question].Names()[option])
}

// readQuestions returns nil if no file of questions was named.
func (o Options) readQuestions() (*QuestionSet, error) {
	if o.Question == "" {
		return nil, nil
	}
	flag, parse := "--questions", parseQuestions
	if o.IsSchema {
		flag, parse = "--schema", parseSchema
	}
	text, err := readJSONFile(o.Question)
	if err != nil {
		return nil, fmt.Errorf("%s: %v", flag, err) //nolint:errorlint // ErrNotExist would blame the rows' file.
	}
	set, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", flag, o.Question, err)
	}
	return set, nil
}

func parseSchema(text string) (*QuestionSet, error) {
	parsed, err := schema.ParseFile(text)
	if err != nil {
		return nil, err
	}
	set, err := newQuestionSet(tree.Of("questions", parsed.Questions()))
	if err != nil {
		return nil, err
	}
	set.schema = parsed
	return set, nil
}

// parseQuestions accepts a question, an object of questions by their ids, or a whole
// request, whose other fields are then sent too.
func parseQuestions(text string) (*QuestionSet, error) {
	given, err := tree.ParseObject([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%w; write the questions as in a request", err)
	}
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(compact(text), &raw); err != nil {
		return nil, err
	}
	isRequest := raw["questions"] != nil
	if isRequest {
		given = tree.Without(given, "state")
	}
	stateKey := tree.At(given, "state_key")
	if stateKey.Kind == model.String {
		given = tree.Without(given, "state_key")
	} else if isRequest && stateKey.Kind != model.Null {
		return nil, errors.New(`"state_key" must be a text: the key under which each row's text is sent`)
	}

	var members []string
	for _, field := range given.Fields {
		key, _ := json.Marshal(field.Key) // A string cannot fail.
		members = append(members, fmt.Sprintf("%s:%s", key, raw[field.Key]))
	}
	request := "{" + strings.Join(members, ",") + "}"
	if !isRequest {
		if isOneQuestion(given) {
			request = `{"` + soleID + `":` + request + "}"
		}
		request = `{"questions":` + request + "}"
	}
	parsed, err := model.ParseValue([]byte(request))
	if err != nil {
		return nil, err
	}
	set, err := newQuestionSet(parsed)
	if err != nil {
		return nil, err
	}
	set.RequestJSON, set.stateKey = []byte(request), stateKey.Text
	return set, nil
}

// isOneQuestion tells a question from an object of questions, all of whose values are objects.
func isOneQuestion(given model.Value) bool {
	isType := func(f model.Field) bool { return f.Key == "type" && f.Value.Kind != model.Object }
	if len(given.Fields) == 0 || given.Fields[0].Value.Kind != model.Object {
		return true
	}
	return slices.ContainsFunc(given.Fields, isType)
}

// compact drops the spaces of valid JSON, and keeps its escapes.
func compact(text string) []byte {
	var out bytes.Buffer
	_ = json.Compact(&out, []byte(text))
	return out.Bytes()
}

// questionSets lets the rows that carry equal questions share one set, which is checked once.
type questionSets map[string]*QuestionSet

// maxSharedSets keeps the memory flat where every row has questions of its own.
const maxSharedSets = 256

func (sets questionSets) get(key string, build func() (*QuestionSet, error)) (*QuestionSet, error) {
	if set, found := sets[key]; found {
		return set, nil
	}
	set, err := build()
	if err != nil {
		return nil, err
	}
	// Keys may differ in what is not sent, such as a label inside a question.
	for _, known := range sets {
		if bytes.Equal(known.RequestJSON, set.RequestJSON) {
			set = known
			break
		}
	}
	if len(sets) == maxSharedSets {
		clear(sets)
	}
	sets[strings.Clone(key)] = set
	return set, nil
}
