package schema

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"gavel/model"
	"gavel/model/tree"
)

func parse(t *testing.T, text string) (*Schema, error) {
	t.Helper()
	v, err := model.ParseValue([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return Parse(v)
}

// answered gives the schema's questions these probabilities.
func answered(t *testing.T, s *Schema, probabilities ...[]float64) (answers []model.Answer) {
	t.Helper()
	request, err := model.ParseRequest(tree.JSON(tree.With(tree.Of("state", model.Text("")), "questions", s.Questions())))
	if err != nil {
		t.Fatal(err)
	}
	for i, q := range request.Questions {
		answers = append(answers, model.Answer{ID: q.ID, Type: q.Type, Options: q.Options, Probabilities: probabilities[i]})
	}
	return answers
}

func TestQuestionsAndValuesAreUpstreams(t *testing.T) {
	var recording struct {
		Cases []struct {
			Name              string
			Schema, Questions model.Value
			Replies           []struct {
				Probabilities [][]float64
				Values        model.Value
			}
		}
	}
	data, _ := os.ReadFile("testdata/upstream.json")
	if err := json.Unmarshal(data, &recording); err != nil || len(recording.Cases) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, c := range recording.Cases {
		s, err := Parse(c.Schema)
		if err != nil {
			t.Fatal(c.Name, err)
		}
		if got, want := s.Questions().PythonJSON(), c.Questions.PythonJSON(); got != want {
			t.Errorf("%s:\n got %s\nwant %s", c.Name, got, want)
		}
		for _, reply := range c.Replies {
			if got, want := s.Values(answered(t, s, reply.Probabilities...), nil).PythonJSON(), reply.Values.PythonJSON(); got != want {
				t.Errorf("%s:\n got %s\nwant %s", c.Name, got, want)
			}
		}
	}
}

func TestFormsThatUpstreamRefuses(t *testing.T) {
	for property, want := range map[string]string{
		`{"oneOf":[{"const":"z","description":"Last"},{"const":2,"title":"Two"},{"const":"a"},{"type":"null"}]}`: `{"z":"Last","2":"Two","a":null}`,
		`{"type":"integer","exclusiveMinimum":0,"exclusiveMaximum":3}`:                                           `["1","2"]`,
		`{"type":"integer","minimum":0.0,"maximum":2,"exclusiveMaximum":true}`:                                   `["0","1"]`,
	} {
		s, err := parse(t, `{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"properties":{"p":`+property+`}}}}`)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(tree.JSON(tree.At(s.Questions(), "p", "criteria"))); got != want {
			t.Errorf("%s gave %s, want %s", property, got, want)
		}
	}
}

func TestAnUnsureValueIsNull(t *testing.T) {
	s, _ := parse(t, `{"properties":{"b":{"type":"boolean"},"a":{"enum":[1,2]}}}`)
	got := s.Values(answered(t, s, []float64{0.4, 0.6}, []float64{0.3, 0.7}), model.Thresholds{"default": 0.7})
	if want := `{"b":null,"a":2}`; string(tree.JSON(got)) != want {
		t.Errorf("got %s, want %s", tree.JSON(got), want)
	}
}

func TestRefusalsNameThePropertyAndTheCause(t *testing.T) {
	for property, want := range map[string]string{
		`true`:                              "must be an object",
		`{}`:                                "must be an enum, a boolean",
		`{"type":"string"}`:                 "needs an enum",
		`{"type":"array"}`:                  "an array is not supported",
		`{"type":"object"}`:                 "nested object",
		`{"type":["integer","boolean"]}`:    "a union must be",
		`{"anyOf":[{"const":1},{}]}`:        "a union must be",
		`{"enum":"ab"}`:                     "array of 1 to 255",
		`{"enum":[1,"1"]}`:                  `read as "1"`,
		`{"enum":[[1]]}`:                    "strings, numbers",
		`{"enum":[1,2],"not":{"const":1}}`:  "not is not supported",
		`{"allOf":[{},{}]}`:                 "allOf is not supported",
		`{"$ref":"#/$defs/loop"}`:           "recursive",
		`{"$ref":"other.json"}`:             "is not among",
		`{"type":"integer","minimum":0}`:    "whole minimum and maximum",
		`{"type":"integer","multipleOf":2}`: "multipleOf",

		`{"type":"number","minimum":0,"maximum":0.5}`:    "whole minimum and maximum",
		`{"type":"integer","minimum":0,"maximum":1e300}`: "whole minimum and maximum",
		`{"type":"integer","minimum":0,"maximum":10}`:    "holds 11 whole numbers",
		`{"type":"integer","minimum":3,"maximum":1}`:     "holds 0 whole numbers",
	} {
		_, err := parse(t, `{"$defs":{"loop":{"$ref":"#/$defs/loop"}},"properties":{"it":`+property+`}}`)
		if err == nil || !strings.HasPrefix(err.Error(), `property "it": `) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", property, err, want)
		}
	}
	for schema, want := range map[string]string{
		`[]`:                               "JSON object",
		`{"type":"boolean"}`:               "must describe an object",
		`{"properties":{" ":{"const":1}}}`: "name is empty",
		`{"properties":{"a":{"const":1}},"required":["b"]}`: `"b" is required`,
	} {
		if _, err := parse(t, schema); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", schema, err, want)
		}
	}
}

func TestReferencesCannotMultiplyASchema(t *testing.T) {
	list := func(count int, format string) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, ",")
	}
	for _, enum := range []string{list(255, "%d"), list(2, `"%05000d"`), list(1, "1.%05000d"), `1],"examples":[` + list(1000, "%d")} {
		_, err := parse(t, `{"$defs":{"e":{"enum":[`+enum+`]}},"properties":{`+list(100, `"p%d":{"$ref":"#/$defs/e"}`)+`}}`)
		if err == nil || !strings.Contains(err.Error(), "split the schema") {
			t.Errorf("got %v", err)
		}
	}
}
