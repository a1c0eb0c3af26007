package dataset

import (
	"fmt"
	"strings"
	"testing"

	"gavel/internal/testutil"
)

func TestStateKeyWrapsTheText(t *testing.T) {
	path := save(t, "a.jsonl", `{"text":"hi"} {"text":7} {"text":["a"]} {"text":{"body":"ho","to":"b"}}`)
	for _, questions := range []string{
		`{"state_key":"body","questions":{"spam":{` + spamQuestion + `}}}`,
		`{"state_key":"body",` + spamQuestion + `}`,
		`{"state_key":"body","spam":{` + spamQuestion + `}}`,
	} {
		options := Options{Question: save(t, "q.json", questions), LabelsOptional: true}
		got, err := states(t, path, options)
		if err != nil || got != `{"body":"hi"} {"body":"7"} {"body":["a"]} {"body":"ho","to":"b"}` {
			t.Fatalf("%s sends %s, %v", questions, got, err)
		}
		if sent := testutil.Must(Read(t.Context(), path, options)).RequestJSON; strings.Contains(string(sent), "state_key") {
			t.Errorf("the request is %s", sent)
		}
	}
}

func TestANoulMayListItsTwoAnswers(t *testing.T) {
	read := func(field string) (*File, error) {
		row := `{"state":"x","questions":{"spam":{` + spamQuestion + `,` + field + `,"label":true}}}`
		return Read(t.Context(), save(t, "a.jsonl", row), Options{})
	}
	for _, field := range []string{`"options":["false","true"]`, `"choices":["Yes","No"]`, `"options":[false,true]`} {
		file, err := read(field)
		if err != nil || string(file.RequestJSON) != `{"questions":{"spam":{`+spamQuestion+`}}}` {
			t.Errorf("%s: got %+v, %v", field, file, err)
		}
	}
	_, err := read(`"options":["ham","spam"]`)
	wantError(t, err, `call it "criteria"`)
}

func TestExpectedMayHoldAModelsAnswers(t *testing.T) {
	read := func(answer string) (*File, error) {
		row := `{"state":"x","questions":` + allQuestions + `,"expected":{"team":"sales",` + answer + `}}`
		return Read(t.Context(), save(t, "a.jsonl", strings.Replace(row, `"team":"sales","team"`, `"team"`, 1)), Options{})
	}
	for answer, want := range map[string]string{
		`"spam":{"type":"noul","noul":0.75}`:          "sales - true [0.25 0.75]",
		`"spam":{"noul":false}`:                       "sales - false []",
		`"spam":{"label":null,"why":"unclear"}`:       "sales - - []",
		`"mood":{"type":"score","score":1.8}`:         "sales 2 - []",
		`"team":{"type":"choice","choice":"billing"}`: "billing - - []",
	} {
		e := testutil.Must(read(answer)).Examples[0]
		if got := fmt.Sprint(labelsOf(e), " ", e.Golds[2].Probabilities); got != want {
			t.Errorf("%s gave %s", answer, got)
		}
	}
	for answer, want := range map[string]string{
		`"spam":{"noul":93}`: "has no probability", `"spam":{"value":true}`: `with no "label", "noul" or`,
	} {
		_, err := read(answer)
		wantError(t, err, want)
	}
}

func TestRowsKeepTheirOwnIDs(t *testing.T) {
	for ids, want := range map[[2]string]string{{"T-17", " T-9"}: "T-17 T-9", {"T-17", "T-17"}: "1 2", {"T-17", ""}: "1 2"} {
		path := save(t, "a.csv", "ID,text,label\n"+ids[0]+",hi,billing\n"+ids[1]+",ho,billing\n")
		examples := testutil.Must(Read(t.Context(), path, Options{Question: questionFile})).Examples
		if got := examples[0].ID + " " + examples[1].ID; got != want {
			t.Errorf("%q became %s", ids, got)
		}
	}
}
