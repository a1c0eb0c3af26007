package report

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"gavel/bench/internal/record"
	"gavel/internal/stats"
	"gavel/model"
	"gavel/target/cost"
	"gavel/target/endpoint"
)

// tickets has 40 rows of two questions, of which the second has a label in every
// second row. large is always right. small is too, but for the first question in
// every fourth row, where it is unsure.
func tickets(id string) *fixture {
	f := &fixture{workload: &record.Workload{Name: "w", Digest: "d", Items: 40, Questions: []record.Question{
		{ID: id, Type: model.Choice, Options: []string{"a", "b", "c"}}, {ID: "urgent", Type: model.Noul, Options: []string{"false", "true"}},
	}}}
	f.add("small", cost.Price{Hourly: 3.6}, strings.Repeat("baaa", 10), endpoint.Reply{ServerMS: new(10.0)})
	f.add("large", cost.Price{Input: 1}, strings.Repeat("a", 40), endpoint.Reply{InputTokens: new(2000.0)})
	for i := range f.attempts {
		a := &f.attempts[i]
		if a.Expected, a.Truths = nil, []record.Truth{{Label: new("a")}, {}}; i%2 == 0 {
			a.Truths[1].Label = new("true")
		}
		if a.Probabilities = []float64{0.9, 0.1, 0}; a.Answers[0] == "b" {
			a.Probabilities = []float64{0.4, 0.6, 0}
		}
		a.Answers, a.Later = append(a.Answers, "true"), [][]float64{{0.2, 0.8}}
	}
	return f
}

func TestEachQuestionHasItsOwnFiguresInEveryFormat(t *testing.T) {
	r := load(t, Options{}, tickets("team").save(t))
	small := r.sections()[0].Results[0]
	checkEqual(t, []int{50, 60}, []int{small.Accuracy.Right, small.Accuracy.Of})
	// 40 requests at $0.00001 gave 50 right answers.
	checkEqual(t, new(0.008), small.Cost.Per1000[0].Right)

	// Brier: 3/4 of 0.02 and 1/4 of 0.72; 0.08. ECE: 3/4 of 0.1 and 1/4 of 0.6; 0.2. The intervals are SciPy's.
	wantText(t, render(t, r, "table"), "w: 40 rows", "small 40 60 50 83.3%", "Row by row", "large small 40 10 10 0 0.002",
		"team small 40 30 75.0% 59.8 to 85.8% 0.225 0.195", "urgent small 20 20 100.0% 83.9 to 100.0% 0.200 0.080",
		"Confusion matrix of team, with a column for each answer expected target a b c a small 30 10 0", "true large 0 20",
		"(all) small 60 50 83.3%", "whole rows", "83.3% (60) 75.0% (40)")
	wantText(t, render(t, r, "markdown"), "| team | small | 40 | 30 | 75.0% |", "| a | small | 30 | 10 | 0 |")
	wantText(t, render(t, r, "html"), "<h3>Confusion matrix of urgent", "Reliability of team", "small (ECE 0.225)")
	wantText(t, render(t, r, "json"), `"id": "team", "type": "choice", "accuracy": { "right": 30, "of": 40`, `"counts": [ [ 30, 10, 0 ]`)
	checkEqual(t, [][]string{
		{"small", "", "50", "0.15666667", "40", ""},
		{"small", "team", "30", "0.195", "", `{"labels":["a","b","c"],"counts":[[30,10,0],[0,0,0],[0,0,0]]}`},
		{"small", "urgent", "20", "0.08", "", `{"labels":["false","true"],"counts":[[0,0],[0,20]]}`},
	}, csvCells(t, r, "target", "question", "right", "brier", "attempts", "confusion_matrix")[:3])
}

func TestAFailureIsWrongOnEveryLabelledQuestion(t *testing.T) {
	f := tickets("team")
	f.attempts[2].Reply = endpoint.Reply{Outcome: endpoint.BadFormat}
	small := load(t, Options{}, f.save(t)).sections()[0].Results[0]
	urgent := small.Questions[1]
	checkEqual(t, []int{48, 60, 58, 19, 20}, []int{small.Accuracy.Right, small.Accuracy.Of, small.Answered.Of, urgent.Accuracy.Right, urgent.Accuracy.Of})
}

func TestDriftByQuestion(t *testing.T) {
	f := tickets("team")
	f.drift = true
	r := load(t, Options{}, f.save(t))
	wantText(t, render(t, r, "table"), "team large 75.00% (10) 75.00% (10) 0.1250 0.5000 0.5000 urgent large 100.00% (0)", "team small 40 30 75.0%", "Confusion matrix of urgent")
	checkEqual(t, [][]string{{"", "10", "0.0625"}, {"team", "10", "0.125"}, {"urgent", "0", "0"}}, csvCells(t, r, "question", "changed", "mean_move")[3:])
	checkEqual(t, 0, len(r.sections()[0].Cascades))
}

// ownQuestions has a choice of its own options and a score in each row.
func ownQuestions(rows int, id func(row int) string) *fixture {
	f := &fixture{workload: &record.Workload{Name: "w", Digest: "d", Items: rows, OwnQuestions: true}}
	f.add("x", cost.Price{}, strings.Repeat("a", rows), endpoint.Reply{Probabilities: []float64{0.75, 0.25}, Later: [][]float64{{0.5, 0.25, 0.25}}})
	for i := range f.attempts {
		a, own := &f.attempts[i], fmt.Sprint("option ", i)
		a.Questions = []record.Question{{ID: id(i), Type: model.Choice, Options: []string{"a", own}}, {ID: id(i), Type: model.Score, Options: []string{"0", "1", "2"}}}
		a.Expected, a.Answers = nil, []string{"a", "0"}
		a.Truths = []record.Truth{{Label: &own, Gold: []float64{0.25, 0.75}}, {Label: new("0"), Level: new(0.25)}}
	}
	return f
}

func TestRowsWithTheirOwnQuestions(t *testing.T) {
	r := load(t, Options{}, ownQuestions(12, func(int) string { return "answer" }).save(t))
	checkEqual(t, &stats.Published{GoldBrier: new(0.5), ScoreMAE: new(0.5), TopBrier: new(0.5625), ECE15: new(0.75)}, r.sections()[0].Results[0].Published)
	wantText(t, render(t, r, "table"), "x 12 24 12 50.0%", "(all) x 0.500 0.562 0.750 0.500", "answer (score) x - - - 0.500",
		"answer (choice) x 12 0 0.0%", "Confusion matrix of answer (score)", "answer (choice) x option 0 a 1")

	many := render(t, load(t, Options{}, ownQuestions(21, strconv.Itoa).save(t)), "table")
	wantText(t, many, "choice x 21 0 0.0%", "score x 21 21 100.0%", "grouped by type")
}

func TestAWideMatrixIsListed(t *testing.T) {
	f := tickets("team")
	f.workload.Questions[0].Options = strings.Split("abcdefghijk", "")
	for i := range f.attempts {
		f.attempts[i].Probabilities = nil
	}
	wantText(t, render(t, load(t, Options{}, f.save(t)), "table"), "of team, cell by cell expected target answered times a small a 30 a small b 10 a large a 40 Confusion")
}

func TestAQuestionsNameStaysText(t *testing.T) {
	r := load(t, Options{Monthly: 5}, tickets("=1|<img src=x>\x1b[2J\n*b*").save(t))
	for _, format := range formats {
		text := render(t, r, format)
		if strings.Contains(text, "\x1b") || strings.Contains(text, "\n*b*") || format == "markdown" && strings.Contains(text, "|<img") {
			t.Errorf("%s passes it on", format)
		}
	}
	if page := render(t, r, "html"); strings.Contains(page, "<img") {
		t.Error("HTML in a name is not escaped")
	}
	checkEqual(t, "'=1", csvCells(t, r, "question")[1][0][:3])
}

func TestDamageToALaterQuestionIsFound(t *testing.T) {
	whole, _ := os.ReadFile(tickets("team").save(t))
	for want, change := range map[string][2]string{
		"labels do not fit":        {`,{"label":"true"}`, ""},
		"not one of the options":   {`"label":"true"`, `"label":"maybe"`},
		"is not one of":            {`["b","true"]`, `["b"]`},
		"probabilities do not fit": {`[[0.2,0.8]]`, `[[1]]`},
		"do not fit the options":   {`"label":"true"`, `"label":"true","gold":[1]`},
	} {
		_, err := Load([]string{saveText(t, "r.jsonl", strings.Replace(string(whole), change[0], change[1], 1))}, Options{})
		wantText(t, fmt.Sprint(err), "line 2", want)
	}
}
