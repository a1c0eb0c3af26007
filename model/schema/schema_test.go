package schema

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/tree"
)

func parse(t *testing.T, text string) (*Schema, error) {
	t.Helper()
	return Parse(testutil.Must(model.ParseValue([]byte(text))))
}

// answered gives the schema's questions these probabilities.
func answered(t *testing.T, s *Schema, probabilities ...[]float64) (answers []model.Answer) {
	t.Helper()
	request := testutil.Must(model.ReadRequest(tree.With(tree.Of("state", model.Text("")), "questions", s.Questions())))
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

// offered lists the values that the property p may take, beside the definitions and the property a.
func offered(t *testing.T, property string) (string, error) {
	s, err := parse(t, `{"$id":"https://example.com/s.json","$defs":{
		"n":{"type":"integer","minimum":3,"maximum":5}, "e":{"enum":[1,2,3]}, "never":false,
		"a b":{"const":"spaced"}, "anchored":{"$anchor":"here","const":"anchor"}, "named":{"$id":"T","const":"id"}
	},"properties":{"p":`+property+`,"a":{"anyOf":[{"type":"null"},{"type":"boolean"}]}}}`)
	if err != nil {
		return "", err
	}
	return tree.Text(model.Value{Kind: model.Array, Items: s.properties[0].values}), nil
}

func wantOffered(t *testing.T, cases map[string]string) {
	t.Helper()
	for property, want := range cases {
		if got, err := offered(t, property); got != want {
			t.Errorf("%s offers %s (%v), want %s", property, got, err, want)
		}
	}
}

func TestAnyReferenceWithinTheSchemaIsFollowed(t *testing.T) {
	wantOffered(t, map[string]string{
		`{"$ref":"#/properties/a"}`:                      `[false,true]`,
		`{"$ref":"#/properties/a/anyOf/1"}`:              `[false,true]`,
		`{"$ref":"#/%24defs/a%20b"}`:                     `["spaced"]`,
		`{"$ref":"#here"}`:                               `["anchor"]`,
		`{"$ref":"T"}`:                                   `["id"]`,
		`{"$ref":"https://example.com/s.json#/$defs/e"}`: `[1,2,3]`,
	})
}

func TestABranchThatNothingMatchesIsDropped(t *testing.T) {
	wantOffered(t, map[string]string{
		`{"anyOf":[{"not":{}},{"type":"boolean"}]}`:                             `[false,true]`,
		`{"oneOf":[false,{"not":true},{"enum":[]},{"type":"boolean"}]}`:         `[false,true]`,
		`{"anyOf":[{"$ref":"#/$defs/never"},{"$ref":"#/$defs/n"}]}`:             `[3,4,5]`,
		`{"anyOf":[{"anyOf":[{"not":{}},{"type":"boolean"}]},{"type":"null"}]}`: `[false,true]`,
		`{"anyOf":[{"const":null},{"type":"boolean"}]}`:                         `[false,true]`,
		`{"anyOf":[{"not":{}},{"const":"x"},{"enum":["y","z"]}]}`:               `["x","y","z"]`,
	})
}

func TestNoValueIsOfferedThatTheSchemaForbids(t *testing.T) {
	wantOffered(t, map[string]string{
		`{"$ref":"#/$defs/n","minimum":1}`:                          `[3,4,5]`,
		`{"$ref":"#/$defs/n","minimum":4,"maximum":100}`:            `[4,5]`,
		`{"$ref":"#/$defs/n","exclusiveMinimum":3}`:                 `[4,5]`,
		`{"$ref":"#/$defs/n","enum":[1,4,9]}`:                       `[4]`,
		`{"$ref":"#/$defs/n","not":{"const":4}}`:                    `[3,5]`,
		`{"allOf":[{"$ref":"#/$defs/n"},{"maximum":4.5}]}`:          `[3,4]`,
		`{"anyOf":[{"$ref":"#/$defs/n"},false],"maximum":7}`:        `[3,4,5]`,
		`{"type":"integer","minimum":1,"maximum":6,"multipleOf":3}`: `[3,6]`,

		`{"enum":[1,2,3],"minimum":3}`:                             `[3]`,
		`{"$ref":"#/$defs/e","minimum":3}`:                         `[3]`,
		`{"$ref":"#/$defs/e","enum":[3.0,4]}`:                      `[3.0]`,
		`{"enum":[1,2,3],"maximum":3,"exclusiveMaximum":true}`:     `[1,2]`,
		`{"enum":[0.2,0.3,0.35],"multipleOf":0.1}`:                 `[0.2,0.3]`,
		`{"enum":[1,2.5,"x",null],"type":"integer"}`:               `[1]`,
		`{"enum":["x",null],"type":"string","nullable":true}`:      `["x",null]`,
		`{"enum":["é","éé","ééé",7],"minLength":2,"maxLength":2}`:  `["éé",7]`,
		`{"enum":["ab","ba"],"pattern":"^a"}`:                      `["ab"]`,
		`{"oneOf":[{"const":1},{"const":2}],"exclusiveMinimum":1}`: `[2]`,
		`{"enum":[1,2,3],"anyOf":[{"maximum":1},{"minimum":3}]}`:   `[1,3]`,
	})
}

func TestAFractionIsNotRoundedToItsEnds(t *testing.T) {
	for _, bounds := range []string{
		`"minimum":0,"maximum":1`, `"exclusiveMinimum":0,"maximum":1`, `"minimum":-1,"maximum":1`, `"minimum":4,"maximum":5`,
	} {
		got, err := offered(t, `{"type":"number",`+bounds+`}`)
		if err == nil || !strings.Contains(err.Error(), "fraction") {
			t.Errorf("%s offers %s (%v)", bounds, got, err)
		}
	}
	wantOffered(t, map[string]string{
		`{"type":"integer","minimum":0,"maximum":1}`:               `[0,1]`,
		`{"type":"number","minimum":0,"maximum":1,"multipleOf":1}`: `[0,1]`,
		`{"type":"number","minimum":1,"maximum":3}`:                `[1,2,3]`,
	})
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
		`true`:                                       "must be an object",
		`{}`:                                         "must be an enum, a boolean",
		`{"type":"string"}`:                          "needs an enum",
		`{"type":"array"}`:                           "an array is not supported",
		`{"type":"object"}`:                          "nested object",
		`{"type":["integer","boolean"]}`:             "a union must be",
		`{"anyOf":[{"const":1},{}]}`:                 "a union must be",
		`{"enum":"ab"}`:                              "array of 1 to 255",
		`{"enum":[1,"1"]}`:                           `read as "1"`,
		`{"enum":[[1]]}`:                             "strings, numbers",
		`{"enum":[1,2],"if":{"const":1}}`:            "if is not supported",
		`{"enum":[1,2],"minimum":3}`:                 "no value meets",
		`{"enum":["a"],"pattern":"(?=a)"}`:           "pattern cannot be checked",
		`{"enum":[1],"not":{"$ref":"#/$defs/loop"}}`: "recursive",
		`{"$ref":"#"}`:                               "must be an enum, a boolean",
		`{"$ref":"#/properties/it"}`:                 "recursive",
		`{"$ref":"#/properties/absent"}`:             "leads to nothing",
		`{"$ref":"#/$defs/loop"}`:                    "recursive",
		`{"$ref":"other.json"}`:                      "leads to nothing",
		`{"type":"integer","minimum":0}`:             "whole minimum and maximum",

		`{"type":"number","minimum":0,"maximum":2,"multipleOf":0.5}`: "multipleOf",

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
		`{"properties":{"a":{"const":1}},"required":["b"]}`:                           `"b" is required`,
		`{"properties":{"a":{"const":1}},"allOf":[{"properties":{"a":{"const":2}}}]}`: "two places",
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

func TestValidationHasABudget(t *testing.T) {
	// Each definition asks about the next a hundred times over.
	definitions := `"d5":{}`
	for i := range 5 {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		definitions += fmt.Sprintf(`,"d%d":{"anyOf":[%s%s]}`, i, strings.Repeat(next+",", 99), next)
	}
	_, err := parse(t, `{"$defs":{`+definitions+`},"properties":{"p":{"const":1,"not":{"$ref":"#/$defs/d0"}}}}`)
	if err == nil || !strings.Contains(err.Error(), "split the schema") {
		t.Errorf("got %v", err)
	}
}
