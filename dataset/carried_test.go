package dataset

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"gavel/internal/testutil"
)

// The rows here are model-written, in the layouts of the published sets.
const (
	teamQuestion = `"type":"choice","instructions":"Who?","criteria":{"sales":null,"billing":"money"}`
	moodQuestion = `"type":"score","instructions":"Mood?","criteria":["1","2","3"]`
	spamQuestion = `"type":"noul","instructions":"Spam?"`
	allQuestions = `{"team":{` + teamQuestion + `},"mood":{` + moodQuestion + `},"spam":{` + spamQuestion + `}}`
	goldAnswers  = `{"spam":{"label":"true","noul":0.5,"probabilities":{"false":0.5,"true":0.5}},` +
		`"team":{"label":"billing"},"mood":{"label":"1","score":1.25,"probabilities":{"2":0.25,"1":0.75}}}`
)

func labelsOf(example Example) string {
	var labels []string
	for _, label := range example.Labels {
		if label == nil {
			label = new("-")
		}
		labels = append(labels, *label)
	}
	return strings.Join(labels, " ")
}

func quoted(text string) string { return string(testutil.Must(json.Marshal(text))) }

func TestPublishedLayoutsGiveTheSameExampleAndSendNoLabel(t *testing.T) {
	type typedDecision struct {
		ID        string `parquet:"id"`
		State     string `parquet:"state"`
		Questions string `parquet:"questions"`
		Gold      string `parquet:"gold"`
	}
	var table strings.Builder
	testutil.Check(parquet.Write(&table, []typedDecision{{"r1", `{"z": 1, "a": "hi"}`, allQuestions, goldAnswers}}))
	state := `{"state":{"z":1,"a":"hi"},`
	for name, content := range map[string]string{
		"kev.jsonl": state + `"questions":{"team":{` + teamQuestion + `,"src":"s","label":"billing"},"mood":{"label":1,` + moodQuestion +
			`,"target":[0,1,0]},"spam":{` + spamQuestion + `,"label":true}},"_meta":{"id":"r1"}}`,
		"kev's copy.jsonl": state + `"questions":` + allQuestions + `,"_meta":{"id":"r1","gold":` + goldAnswers + `}}`,
		"typed.jsonl":      `{"id":"r1","state":` + quoted(`{"z": 1, "a": "hi"}`) + `,"questions":` + quoted(allQuestions) + `,"gold":` + quoted(goldAnswers) + `}`,
		"typed.parquet":    table.String(),
		"laya":             "# As in {\"a\": 1}\n\n" + state + `"id":"r1","questions":` + allQuestions + `,"expected":{"team":"billing","mood":1.25,"spam":true}}` + "\n# End\n",
	} {
		file, err := Read(t.Context(), save(t, name, content), Options{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		e := file.Examples[0]
		got := fmt.Sprintf("%s %s %s %s", e.ID, e.State, e.QuestionSet.RequestJSON, labelsOf(e))
		if diff := cmp.Diff(`r1 {"z":1,"a":"hi"} {"questions":`+allQuestions+`} billing 1 true`, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		mood := e.Golds[1]
		lacksScore := name != "kev.jsonl" && *mood.Score != 1.25
		if lacksScore || strings.HasPrefix(name, "typed") && !cmp.Equal(mood.Probabilities, []float64{0, 0.75, 0.25}) {
			t.Errorf("%s has the gold %+v", name, mood)
		}
	}
}

func TestRowsWithAQuestionEach(t *testing.T) {
	file := testutil.Must(Read(t.Context(), save(t, "a.jsonl",
		`{"id":"a","state":"x","question":{`+spamQuestion+`},"labels":["no","yes"],"expected":"no"}
		{"id":"a","state":"{}","question":{`+moodQuestion+`},"expected":2,"tags":["hard"]}
		{"id":"b","state":"x","question":{"type":"choice","criteria":["b","a"]},"expected":null}`), Options{}))
	var got []string
	for _, e := range file.Examples {
		got = append(got, fmt.Sprintf("%s %s %s %v", e.ID, e.State, labelsOf(e), e.Tags))
	}
	if diff := cmp.Diff([]string{`1 "x" false []`, `2 "{}" 2 [hard]`, `3 "x" - []`}, got); diff != "" || !file.Varied {
		t.Error(diff, file.Varied)
	}
	if got := string(file.Examples[2].QuestionSet.RequestJSON); got != `{"questions":{"answer":{"type":"choice","criteria":{"b":null,"a":null}}}}` {
		t.Errorf("Jev would refuse %s", got)
	}
}

func TestFaultsOfRowsThatCarryQuestions(t *testing.T) {
	row := `{"state":"x","questions":` + allQuestions
	for content, want := range map[string]string{
		row + `,"expected":{"teem":"sales"}}`:                       `line 1: there is an answer for "teem"`,
		row + `,"expected":{"mood":3}}`:                             "3 is not a level from 0 to 2",
		row + `,"expected":"sales"}`:                                "must be a JSON object",
		row + `}`:                                                   "no right answers",
		row + "}\n" + `{"state":"y"}`:                               "line 2: the row carries no questions",
		`{"text":"x","question":"Why?","label":"a"}`:                "add --questions FILE",
		`{"state":"x","question":{"type":"noul","instruction":""}}`: "instructions",
	} {
		if _, err := Read(t.Context(), save(t, "a.jsonl", content), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", content, want, err)
		}
	}
	if _, err := Read(t.Context(), save(t, "a.jsonl", row+`,"expected":{"spam":true}}`), Options{TextColumn: "state,expected"}); err == nil {
		t.Error("the answers became the state")
	}
}

func TestSeveralQuestionsAndTextColumns(t *testing.T) {
	questions := save(t, "q.json", allQuestions)
	table := save(t, "a.csv", "Body,Subject,Team,stars,spam\nTwice,Bill,billing,1,\nHello,,,3,no\n")
	lines := save(t, "a.jsonl", `{"body":"Twice","subject":"Bill","team":"billing","stars":1}`+"\n"+`{"body":"Hello","stars":3,"spam":false}`)
	for _, path := range []string{table, lines} {
		for _, labels := range []string{"mood=stars", "team,stars,spam"} {
			file := testutil.Must(Read(t.Context(), path, Options{Question: questions, TextColumn: "subject, body", LabelColumn: labels}))
			var got []string
			for _, e := range file.Examples {
				got = append(got, string(e.State)+" "+labelsOf(e))
			}
			if diff := cmp.Diff([]string{`{"subject":"Bill","body":"Twice"} billing 0 -`, `{"subject":"","body":"Hello"} - 2 false`}, got); diff != "" {
				t.Errorf("%s:\n%s", path, diff)
			}
		}
		for options, want := range map[Options]string{
			{TextColumn: "body"}: `line 1: no "mood" label column`,
			{TextColumn: "body,title", LabelColumn: "mood=stars"}: `call it "title"`,
			{TextColumn: "body,team", LabelColumn: "mood=stars"}:  "both the text and the label",
			{TextColumn: "body", LabelColumn: "stars"}:            "write ID=stars",
			{TextColumn: "body", LabelColumn: "mood=subject"}:     `"Bill" is not one of the options`,
		} {
			options.Question = questions
			if _, err := Read(t.Context(), path, options); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s with %+v: want %q, got %v", path, options, want, err)
			}
		}
	}
}
