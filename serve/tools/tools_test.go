package tools

import (
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/tree"
)

func quoted(text string) string { return string(tree.JSON(model.Text(text))) }

func TestJSONInAStringIsReadWhereNoStringCanStand(t *testing.T) {
	const question = `{"type":"choice","criteria":["z","a"]}`
	const questions = `{"q":` + question + `}`
	const schema = `{"properties":{"q":{"enum":["z","a"]}}}`
	// The state may be a string, so it stays one.
	const state = `"state":"{\"a\":1}"`
	with := func(fields string) string { return "{" + state + "," + fields + "}" }
	read := func(arguments string) string {
		call := Call{Arguments: []byte(arguments), TakesSchema: strings.Contains(arguments, "schema")}
		request, _, err := call.Read()
		if err != nil {
			return err.Error()
		}
		return tree.Text(request.Value())
	}
	plain := with(`"questions":` + questions)
	for sent, meant := range map[string]string{
		with(`"questions":` + quoted(questions)):                               plain,
		with(`"questions":{"q":` + quoted(question) + `}`):                     plain,
		with(`"questions":{"q":{"type":"choice","criteria":"[\"z\",\"a\"]"}}`): plain,
		with(`"min_confidence":"","questions":` + questions):                   plain,
		quoted(plain): plain,

		with(`"schema":` + quoted(schema)):                      with(`"schema":` + schema),
		with(`"min_confidence":"0.5","questions":` + questions): with(`"min_confidence":0.5,"questions":` + questions),
		with(`"orders":" 2","questions":` + questions):          with(`"orders":2,"questions":` + questions),
	} {
		if got, want := read(sent), read(meant); got != want || !strings.Contains(got, state) {
			t.Errorf("%s\n got %s\nwant %s", sent, got, want)
		}
	}
	if got := read(with(`"questions":"Is it late?"`)); !strings.HasPrefix(got, "questions: is a string") {
		t.Errorf("got %s", got)
	}
}

// Gemini's client drops additionalProperties and an empty items, and its API refuses an array without items.
func TestTheToolsSurviveAClientThatDropsKeywords(t *testing.T) {
	tools := testutil.Must(model.ParseValue(descriptions))
	var visit func(v model.Value)
	visit = func(v model.Value) {
		if tree.At(v, "type").Text == "array" && tree.At(v, "items", "type").Text == "" {
			t.Errorf("the items of %s have no type", tree.JSON(v))
		}
		for _, item := range v.Items {
			visit(item)
		}
		for _, field := range v.Fields {
			visit(field.Value)
		}
	}
	visit(tools)

	for i, argument := range []string{"questions", "schema"} {
		description := tree.At(tools, i, "inputSchema", "properties", argument, "description").Text
		_, example, _ := strings.Cut(description, "Example: ")
		call := Call{Arguments: []byte(`{"state":"hi","` + argument + `":` + example + `}`), TakesSchema: i == 1}
		if _, _, err := call.Read(); err != nil {
			t.Errorf("the example of %s: %v", argument, err)
		}
	}
}
