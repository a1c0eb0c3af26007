package calibrate

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/internal/testutil"
	"gavel/model"
)

func choiceOf(id, instructions string, labels ...string) model.Question {
	q := model.Question{ID: id, Type: model.Choice, Instructions: model.Text(instructions)}
	for _, label := range labels {
		q.Options = append(q.Options, model.Option{Label: label})
	}
	return q
}

// applied returns each question's top probability where the model says 16 to 1, and its threshold or -1.
func applied(t *testing.T, path string, questions ...model.Question) (figures [][2]float64) {
	m, request := testutil.Must(testutil.Must(Load(path)).Apply(newReciter())), example(model.Choice, 0, math.Log(16), 0).Request
	request.Questions = questions
	for i, answer := range testutil.Must(model.Decide(t.Context(), m, request)).Answers {
		threshold := -1.0
		if fitted, found := m.Info().Fit.Find(questions[i]); found {
			threshold = fitted.Threshold
		}
		figures = append(figures, [2]float64{slices.Max(answer.Probabilities), threshold})
	}
	return figures
}

// Where the model always says the same, the likeliest probability is its share of right answers.
func TestEachQuestionGetsItsOwnTemperatureAndThreshold(t *testing.T) {
	questions := []model.Question{choiceOf("good", "A?", "a", "b"), choiceOf("poor", "B?", "a", "b"), choiceOf("perfect", "C?", "a", "b")}
	var examples []Example
	for row := range 40 {
		e := example(model.Choice, 0, math.Log(16), 0)
		e.Request.Questions = questions
		for q, wrongIn20 := range []int{3, 8, 0} {
			if e.Question, e.Truth = q, 0; row%20 < wrongIn20 {
				e.Truth = 1
			}
			examples = append(examples, e)
		}
	}
	m, c := newReciter(), configFor(t, examples)
	c.Out = written(t, versionOne())
	report := strings.Join(strings.Fields(testutil.Must(Run(t.Context(), m, c))), " ")
	// The interval of 17 in 20 is SciPy's.
	for _, want := range []string{"Question poor", "85.0% (95% interval 64.0 to 94.8)", "every answer to this question as unsure", "stays 1: the model is right on all 20"} {
		if !strings.Contains(report, want) {
			t.Errorf("%q lacks %q", report, want)
		}
	}
	if stored := testutil.Must(Load(c.Out)).stored; m.runs != 40 || stored.Version != 3 || len(stored.Temperatures) != 2 {
		t.Errorf("%d runs gave %+v", m.runs, stored)
	}
	got := applied(t, c.Out, append(questions, choiceOf("renamed and reordered", "A?", "b", "a"), choiceOf("good", "Reworded?", "a", "b"))...)
	want := [][2]float64{{0.85, 0.85}, {0.6, 1}, {16.0 / 17, 0.9411}, {0.85, 0.85}, {16.0 / 17, -1}}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1.01e-4)); diff != "" {
		t.Error(diff)
	}

	c.Examples = examples[:len(examples)-1]
	_, err := Run(t.Context(), m, c)
	expectError(t, err, `question "perfect": 39 examples`)
}

func TestAQuestionThatWasNotFittedIsLeftAlone(t *testing.T) {
	fitted := choiceOf("team", "A?", "a", "b")
	c := configFor(t, sureOfFirst(model.Choice, math.Log(16), 4))
	for _, e := range c.Examples {
		e.Request.Questions = []model.Question{fitted}
	}
	testutil.Must(Run(t.Context(), newReciter(), c))
	got := applied(t, c.Out, fitted, choiceOf("other", "B?", "a", "b"))
	if diff := cmp.Diff([][2]float64{{0.8, 0.8}, {16.0 / 17, -1}}, got, cmpopts.EquateApprox(0, 1.01e-4)); diff != "" {
		t.Error(diff)
	}
}

// The digest is from `printf '6:choice2:A?1:a0:1:b0:' | sha256sum`.
func TestAVersionTwoFile(t *testing.T) {
	const path = "testdata/version-2.json"
	got := applied(t, path, choiceOf("any", "A?", "a", "b"), choiceOf("team", "B?", "a", "b"))
	if diff := cmp.Diff([][2]float64{{0.8, 0.75}, {2.0 / 3, -1}}, got, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Error(diff)
	}
	text := string(testutil.Must(os.ReadFile(path)))
	entry := text[strings.Index(text, "[")+1 : strings.Index(text, "]")]
	for want, change := range map[string][2]string{
		`threshold of the question "team"`:   {"0.75", "75"},
		"is not a number from 0 to 1":        {"0.75", "null"},
		`temperature of the question "team"`: {`"temperature": 2`, `"temperature": 0`},
		"has no sha256":                      {`"sha256": "`, `"sha256": "0`},
		"is there twice":                     {entry, entry + "," + entry},
	} {
		_, err := Load(written(t, strings.Replace(text, change[0], change[1], 1)))
		expectError(t, err, want)
	}
}
