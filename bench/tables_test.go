package bench

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"gavel/bench/internal/sqltest"
	"gavel/bench/report"
	"gavel/target/cost"
)

// squeezed is a report's tables with single spaces.
func squeezed(t *testing.T, c Config) string {
	return strings.Join(strings.Fields(rendered(t, c.Out, "table", report.Options{})), " ")
}

func TestRowsWithNoLabelAreCounted(t *testing.T) {
	c := (&fake{handle: quick}).config(t, 0, "x")
	write(t, c.Workloads[0], "text,label\none,a\ntwo,\nthree,b\nfour, \n")
	runAndWant(t, c, map[string]any{"0.attempts": 4, "0.unlabelled_rows": 2, "0.accuracy.right": 1, "0.accuracy.of": 2})
	wantText(t, squeezed(t, c), "questions with no label", "x 4 2 1 50.0%")

	write(t, c.Workloads[0], "text,label\none,\n")
	wantError(t, Run(t.Context(), c), "no row of rows.csv has a label")
}

// The second pass changes T-2 from right to wrong, and T-3 is always wrong. Each of 7 requests costs a cent.
func TestRepeatsWrongRowsAndTheTotal(t *testing.T) {
	f := &fake{handle: func(w http.ResponseWriter, c call, n int) {
		label := "a"
		if c.state == "three" || c.state == "two" && n > 3 {
			label = "b"
		}
		fmt.Fprintf(w, `{"answers":{"answer":{"choice":%q}},"usage":{"cost":0.01}}`, label)
	}}
	c := f.config(t, 0, "x")
	c.Repeat = 2
	write(t, c.Workloads[0], "id,text,label\nT-1,one,a\nT-2,two,a\n=T-3,three,a\n")
	runAndWant(t, c, map[string]any{
		"0.repeats.0.accuracy.right": 2, "0.repeats.1.accuracy.right": 1, "0.changes.0.id": "T-2", "0.total_dollars": 0.07,
	})
	wantText(t, squeezed(t, c), "x 1 3 2 66.7% 0 x 2 3 1 33.3% 1", "x T-2 - a a, b", "$0.0700 in all")

	var wrong strings.Builder
	rendered(t, c.Out, "json", report.Options{WrongRows: &wrong})
	checkEqual(t, "id,question,expected,answered,probability,error,target,workload\n"+
		"T-2,,a,b,,,x,rows.csv\n'=T-3,,a,b,,,x,rows.csv\n", wrong.String())
}

func TestAMachineThatIsPaidForCostsNothing(t *testing.T) {
	c := (&fake{handle: quick}).config(t, 8, "x", "api")
	c.Targets[0].Price, c.Targets[1].Price = cost.Price{PaidFor: true}, cost.Price{Input: 1}
	runAndWant(t, c, map[string]any{"0.cost.dollars_per_1000.0.attempts": 0, "0.total_dollars": 0})
	wantText(t, squeezed(t, c), "Cheapest: x, at $0", "x is cheaper than api at any volume")
	for _, format := range []string{"table", "csv", "json", "html"} {
		text := rendered(t, c.Out, format, report.Options{Monthly: 1000})
		checkEqual(t, false, strings.Contains(text, "NaN") || strings.Contains(text, "Inf"))
	}
}

// The target always picks the first option, which is right for the same questions in both styles.
// Shown the real names, it fails on all.
func TestNamesAreTestedAgainstDescriptions(t *testing.T) {
	f := &fake{handle: func(w http.ResponseWriter, _ call, _ int) {
		fmt.Fprint(w, `{"answers":{"database":{"choice":"db_01"}}}`)
	}}
	c := f.config(t, 0, "x")
	c.Workloads, c.Question, c.Labels = nil, "", "names,aliases"
	// Of the 330 questions, 30 are each database's.
	runAndWant(t, c, map[string]any{
		"0.names_versus_descriptions.questions": 330, "0.names_versus_descriptions.worse": 30,
		"0.names_versus_descriptions.better": 0, "0.names_versus_descriptions.p": 2.0 / (1 << 30),
	})
	wantText(t, squeezed(t, c), "Names against descriptions", "x 330 9.1% 0.0% -9.1")
}

// Of the hard questions, "corrects" and "spoils" are tagged in their file, and "stays" in a marked workload.
func TestAnAgentsHardQuestionsHaveTheirOwnFigures(t *testing.T) {
	c, _ := agentConfig(t, scripted)
	row := `{"state":%q,"questions":{"q":{"type":"noul","instructions":"Is it?"}},"expected":{"q":true},"tags":[%q]}` + "\n"
	sqltest.Write(t, c.Databases, "marked.jsonl", fmt.Sprintf(row+row, "stays", "hard", "omits", "easy"))
	c.Hard = filepath.Join(c.Databases, "marked.jsonl")
	runAndWant(t, c, map[string]any{
		"0.hard_accuracy.right": 2, "0.hard_accuracy.of": 3, "0.on_hard.first_choice_accuracy.right": 2,
		"0.on_hard.corrected": 1, "0.on_hard.spoiled": 1, "0.on_hard.sql_accuracy.right": 3,
	})
	wantText(t, squeezed(t, c), "The hard questions alone", "m 3 66.7% 66.7% 20.8 to 93.9% 1 1 100.0% 2.33")

	sqltest.Write(t, c.Databases, "marked.jsonl", fmt.Sprintf(row, "another file's", "hard"))
	wantError(t, Run(t.Context(), c), "no hard row of")
}
