package model

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const fullRequest = `{
	"model": "english", "state": {"n": 1.50}, "trace": "ignored", "lang": null, "assets": {},
	"overflow": "truncate", "max_len": 256, "head_max_len": 64, "min_confidence": 0.5, "orders": 16, "max_tokens": 1,
	"questions": {
		"team": {"type": "choice", "instructions": "Who?", "criteria": {"z": "Last", "a": null}, "option_order": [1, 0], "note": 1},
		"list": {"type": "choice", "criteria": ["x", 1e2, true]},
		"mood": {"type": "score", "instructions": null, "criteria": ["calm", ["angry"]]},
		"late": {"type": "noul", "criteria": {"True": "Overdue"}, "labels": {"true": " yes\u001f", "false": "no"}}
	}
}`

func TestParseRequest(t *testing.T) {
	want := &Request{
		Model:    "english",
		State:    Value{Kind: Object, Fields: []Field{{"n", Value{Kind: Number, Text: "1.50"}}}},
		Overflow: OverflowTruncate, MaxLen: 256, HeadMaxLen: 64, Orders: 16, MinConfidence: Thresholds{"default": 0.5},
		Questions: []Question{
			{ID: "team", Type: Choice, Instructions: Text("Who?"), Options: []Option{{"z", Text("Last")}, {Label: "a"}}, OptionOrder: []int{1, 0}},
			{ID: "list", Type: Choice, Options: []Option{{Label: "x"}, {Label: "100.0"}, {Label: "True"}}},
			{ID: "mood", Type: Score, Options: []Option{{"0", Text("calm")}, {"1", Value{Kind: Array, Items: []Value{Text("angry")}}}}},
			{ID: "late", Type: Noul, Options: []Option{{Label: "false"}, {"true", Text("Overdue")}}, NoulLabels: []string{"no", "yes"}},
		},
	}
	got, err := ParseRequest([]byte(fullRequest))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference %s", err, diff)
	}
}

const plainQuestions = `"questions": {"q": {"type": "noul", "instructions": "Late?"}}`

func withQuestion(question string) string {
	return `{"state": "", "questions": {"q": ` + question + `}}`
}
func withField(field string) string { return `{"state": "", ` + plainQuestions + `, ` + field + `}` }

func withOptions(kind Type, n int) string {
	labels := make([]string, n)
	for i := range labels {
		labels[i] = strconv.Quote(strconv.Itoa(i))
	}
	return withQuestion(`{"type": "` + string(kind) + `", "criteria": [` + strings.Join(labels, ",") + `]}`)
}

func TestParseRequestTakesEdgeCases(t *testing.T) {
	for _, body := range []string{
		withField(`"state": null`), withField(`"state": 7`), withField(`"state": false`), withField(`"state": ` + nested(63)),
		withField(`"model": null`), withField(`"max_len": 8192`), withField(`"min_confidence": {"choice:11+": 1, "default": 0}`),
		withField(`"provider": {}, "session_id": "s", "trace": {}, "user": "u", "keep_alive": 5, "seed": 7, "mode": "fast", "status": 1, "minConfidence": null`),
		withQuestion(`{"type": "noul", "instructions": "?", "question": "?", "label": "Late", "name": "n", "id": 1, "description": "d", "task": "t", "isolated": true}`),
		withOptions(Choice, 1), withOptions(Choice, 255), withOptions(Score, 1), withOptions(Score, 10),
	} {
		if _, err := ParseRequest([]byte(body)); err != nil {
			t.Errorf("%.120s: %v", body, err)
		}
	}
}

func TestParseRequestRefuses(t *testing.T) {
	noul := func(field string) string { return withQuestion(`{"type": "noul", "instructions": "?", ` + field + `}`) }
	for _, c := range []struct {
		body    string
		fault   Fault
		message string
	}{
		{`[]`, FaultValue, "the request must be an object"},
		{`{` + plainQuestions + `}`, FaultMissing, "state: "},
		{`{"state": ""}`, FaultMissing, "questions: "},
		{withField(`"questions": {}`), FaultEmpty, "questions: "},
		{withField(`"questions": null`), FaultValue, "questions: must be an object"},
		{withField(`"questions": {" ": {"type": "noul"}}`), FaultRule, "id is empty"},
		{withField(`"questions": {"a.b\n": 1}`), FaultValue, `questions."a.b\n": must be an object`},
		{withField(`"model": 1`), FaultValue, "model: must be a string, not a number"},
		{withField(`"overflow": "cut"`), FaultValue, `overflow: "cut"`},
		{withField(`"max_len": 0`), FaultValue, "max_len: "},
		{withField(`"max_len": 8193`), FaultValue, "max_len: "},
		{withField(`"max_len": "64"`), FaultValue, "max_len: "},
		{withField(`"head_max_len": 1.5`), FaultValue, "head_max_len: "},
		{withField(`"orders": 0`), FaultValue, "orders: must be a whole number of option orders from 1 to 16"},
		{withField(`"orders": 17`), FaultValue, "orders: "},
		{withField(`"orders": 2.5`), FaultValue, "orders: "},
		{withField(`"orders": [[1, 0]]`), FaultValue, "orders: "},
		{withField(`"min_confidence": 1.1`), FaultValue, "min_confidence: 1.1"},
		{withField(`"min_confidence": true`), FaultValue, "min_confidence: must be a number"},
		{withField(`"min_confidence": {"default": "1"}`), FaultValue, "min_confidence.default: "},
		{withField(`"min_confidence": {"choice:3": 0.5}`), FaultValue, `min_confidence: "choice:3"`},
		{withField(`"task": "triage"`), FaultUsage, "task: "},
		{withField(`"lang": "de"`), FaultUsage, "lang: "},
		{withField(`"independent": false`), FaultUsage, "independent: "},
		{withQuestion(`{"type": "score", "criteria": ["a"], "isolated": false}`), FaultUsage, "questions.q.isolated: "},
		{withField(`"lang_guess": "de"`), FaultUsage, "lang_guess: "},
		{withField(`"hooks": ["log"]`), FaultUsage, "hooks: "},
		{withField(`"media": ["a.png"]`), FaultUsage, "media: "},
		{withField(`"assets": {"a": ""}`), FaultUsage, "assets: "},
		{withField(`"image": "a.png"`), FaultUsage, "image: gavel reads text only"},
		{withField(`"audio": {"data": "AA"}`), FaultUsage, "audio: "},
		{withField(`"Video": ["a.mp4"]`), FaultUsage, "Video: "},
		{noul(`"image": "a.png"`), FaultUsage, "questions.q.image: "},
		{withField(`"temperature": 0`), FaultValue, "temperature: must be a number from 0.01"},
		{withField(`"temperature": -1`), FaultValue, "temperature: "},
		{withField(`"temperature": "2"`), FaultValue, "temperature: "},
		{withField(`"minConfidence": 0.9`), FaultValue, `minConfidence: this field would not be read; call it "min_confidence"`},
		{withField(`"min_confidnce": 0.9`), FaultValue, `call it "min_confidence"`},
		{withField(`"mdoel": "english"`), FaultValue, `call it "model"`},
		{withField(`"order": 4`), FaultValue, `call it "orders"`},
		{withField(`"MAX-LEN": 4`), FaultValue, `call it "max_len"`},
		{withField(`"instructions": "Late?"`), FaultValue, `put "instructions" inside a question`},
		{withField(`"batchSize": 2`), FaultValue, `put "batch_size" at the top of a request to /v1/systemone/batch`},
		{`{"state": "", "question": {}}`, FaultValue, `call it "questions"`},
		{noul(`"instruction": "Late?"`), FaultValue, `questions.q.instruction: this field would not be read; call it "instructions"`},
		{noul(`"min_confidence": 0.9`), FaultValue, `put "min_confidence" at the top of the request`},
		{noul(`"minConfidence": 0.9`), FaultValue, `put "min_confidence" at the top of the request`},
		{noul(`"label": {"true": "y", "false": "n"}`), FaultValue, `call it "labels"`},
		{noul(`"criterion": {"true": "y"}`), FaultValue, `call it "criteria"`},
		{withQuestion(`{"tpye": "noul"}`), FaultValue, `call it "type"`},
		{withQuestion(`{"type": "choice", "question": "Who?", "criteria": ["a"]}`), FaultValue, `call it "instructions"`},
		{withQuestion(`{"type": "choice", "options": ["a"]}`), FaultValue, `call it "criteria"`},
		{withQuestion(`{"type": "score", "criteria": ["low", " "]}`), FaultValue, "criteria.1: a level cannot be null or empty"},
		{withQuestion(`{"type": "score", "criteria": [{}]}`), FaultValue, "criteria.0: a level cannot be null or empty"},
		{withQuestion(`{"type": "score", "criteria": ["low", "high", "low"]}`), FaultValue, `criteria.2: two levels are "low"`},
		{withQuestion(`{"type": "score", "criteria": [1, "1"]}`), FaultValue, `two levels are "1"`},
		{withQuestion(`{}`), FaultMissing, "questions.q.type: "},
		{withQuestion(`{"type": 1}`), FaultValue, "questions.q.type: "},
		{withQuestion(`{"type": "rank"}`), FaultUsage, `questions.q.type: unknown question type "rank"`},
		{withQuestion(`{"type": "box"}`), FaultUsage, "needs an image"},
		{withQuestion(`{"type": "choice"}`), FaultMissing, "questions.q.criteria: "},
		{withQuestion(`{"type": "choice", "criteria": "a"}`), FaultValue, "questions.q.criteria: "},
		{withQuestion(`{"type": "choice", "criteria": ["a", null]}`), FaultValue, "questions.q.criteria.1: "},
		{withQuestion(`{"type": "choice", "criteria": ["1", 1]}`), FaultValue, `two options have the label "1"`},
		{withQuestion(`{"type": "choice", "criteria": ["a"], "labels": {"true": "y", "false": "n"}}`), FaultValue, "questions.q.labels: only a noul"},
		{withQuestion(`{"type": "score", "criteria": {"0": "low"}}`), FaultValue, "questions.q.criteria: must be an array"},
		{withQuestion(`{"type": "score", "criteria": ["low", null]}`), FaultValue, "questions.q.criteria.1: "},
		{withQuestion(`{"type": "noul", "criteria": {"true": null}}`), FaultRule, "questions.q: a noul question has nothing"},
		{withOptions(Choice, 0), FaultRule, "0 options"},
		{withOptions(Choice, 256), FaultRule, "256 options"},
		{withOptions(Score, 0), FaultRule, "0 levels"},
		{withOptions(Score, 11), FaultRule, "11 levels"},
		{noul(`"criteria": ["no", "yes"]`), FaultValue, "questions.q.criteria: "},
		{noul(`"criteria": {"yes": "Late"}`), FaultValue, `questions.q.criteria: "yes"`},
		{noul(`"labels": {"true": "y"}`), FaultValue, "questions.q.labels: "},
		{noul(`"labels": {"true": "y ", "false": "y"}`), FaultValue, "questions.q.labels: "},
		{noul(`"option_order": []`), FaultValue, "questions.q.option_order: "},
		{noul(`"option_order": [1, 1]`), FaultValue, "questions.q.option_order: "},
		{noul(`"option_order": [0, 2]`), FaultValue, "questions.q.option_order: "},
		{noul(`"option_order": [0, "1"]`), FaultValue, "questions.q.option_order.1: "},
	} {
		t.Run(c.message, func(t *testing.T) {
			_, err := ParseRequest([]byte(c.body))
			wantRefusal(t, err, c.fault, c.message)
		})
	}
}

// These are the faults that JSON cannot spell.
func TestValidateRefusesRequestsBuiltInGo(t *testing.T) {
	cycle := Value{Kind: Array, Items: make([]Value, 1)}
	cycle.Items[0] = cycle
	for message, spoil := range map[string]func(r *Request){
		"no question":          func(r *Request) { r.Questions = nil },
		`have the id "team"`:   func(r *Request) { r.Questions[1].ID = "team" },
		"questions.team.type":  func(r *Request) { r.Questions[0].Type = "" },
		"team.option_order":    func(r *Request) { r.Questions[0].OptionOrder = []int{-1, 0} },
		"team.instructions":    func(r *Request) { r.Questions[0].Instructions = Text("\xff") },
		"team.criteria.z":      func(r *Request) { r.Questions[0].Options[0].Description.Kind = 9 },
		"late.criteria":        func(r *Request) { r.Questions[3].Options = nil },
		"late.labels":          func(r *Request) { r.Questions[3].NoulLabels = []string{} },
		"head_max_len":         func(r *Request) { r.HeadMaxLen = -1 },
		"max_len":              func(r *Request) { r.MaxLen = -1 },
		"min_confidence: NaN":  func(r *Request) { r.MinConfidence["default"] = math.NaN() },
		"is not a JSON number": func(r *Request) { r.State = Value{Kind: Number, Text: "1,2"} },
		"true or false":        func(r *Request) { r.State = Value{Kind: Bool} },
		"nested":               func(r *Request) { r.State = cycle },
	} {
		request, err := ParseRequest([]byte(fullRequest))
		if err != nil {
			t.Fatal(err)
		}
		spoil(request)
		if err := request.Validate(); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want an error with %q", err, message)
		}
	}
	wantRefusal(t, (*Request)(nil).Validate(), FaultMissing, "nil")
}

func FuzzParseRequest(f *testing.F) {
	f.Add(fullRequest)
	f.Add(withField(`"min_confidence": {"noul:2": 1}`))
	f.Fuzz(func(t *testing.T, body string) {
		request, err := ParseRequest([]byte(body))
		if err != nil {
			if refusal := checkedRefusal(t, err); refusal.Type != "" && len(refusal.Path) < 2 {
				t.Fatalf("%#v has a type but no question", refusal)
			}
			return
		}
		for _, q := range request.Questions {
			if _, err := NewAnswer(q, make([]float32, len(q.Options)), 1); err != nil {
				t.Fatalf("an accepted question cannot be answered: %v", err)
			}
		}
	})
}
