package calibrate

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/internal/testutil"
	"gavel/model"
)

// The model says 16 to 1, and the fitted half bears out 4 to 1: the temperature
// is 2. The held-out half is all right, so there the fit must look worse.
func TestRunFitsOnOnePartAndReportsOnTheOther(t *testing.T) {
	c := configFor(t, sureOfFirst(model.Choice, math.Log(16), 4))
	report := strings.Join(strings.Fields(testutil.Must(Run(t.Context(), newReciter(), c))), " ")
	for _, want := range []string{
		"Temperature 2.000, fitted on 20", "20 held out: 100.0% (95% interval 83.9 to 100.0)",
		"before 0.0588 0.0069 0.0606", "after 0.2000 0.0800 0.2231", "did not fall",
		"for 75% right", "(min_confidence) 0.8000 20 of 20 100.0% (95% interval 83.9 to 100.0) 100.0%", "confidence 0.6000 20 of 20",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("%q lacks %q", report, want)
		}
	}

	c.Examples, c.Accuracy = sureOfFirst(model.Noul, math.Log(2), 4), 0.9
	if report := testutil.Must(Run(t.Context(), newReciter(), c)); !strings.Contains(report, "no threshold") || strings.Contains(report, "reply's confidence") {
		t.Errorf("got %s", report)
	}
	var temperatures []float64
	for _, q := range testutil.Must(Load(c.Out)).stored.Questions {
		temperatures = append(temperatures, q.Temperature)
	}
	if diff := cmp.Diff([]float64{2, 0.5}, temperatures, cmpopts.EquateApprox(1e-6, 0)); diff != "" {
		t.Error(diff)
	}
	if report := testutil.Must(Run(t.Context(), newReciter(), c)); !strings.Contains(report, "replaces the file's temperature of 0.500") {
		t.Errorf("got %s", report)
	}
	if entries := testutil.Must(os.ReadDir(filepath.Dir(c.Out))); len(entries) != 1 {
		t.Errorf("left %v", entries)
	}
}

func TestExamplesThatCannotBeFittedGetAReasonAndNoFile(t *testing.T) {
	good := sureOfFirst(model.Choice, 2, 5)
	for want, change := range map[string]func(*Config){
		"39 examples leave 19 to fit": func(c *Config) { c.Examples = good[:39] },
		"0 examples":                  func(c *Config) { c.Examples = nil },
		"4 to hold out":               func(c *Config) { c.Holdout = 0.1 },
		"right on all 20":             func(c *Config) { c.Examples = sureOfFirst(model.Choice, 2, 0) },
		"wrong on only 2 of the 20":   func(c *Config) { c.Examples = sureOfFirst(model.Choice, 2, 2) },
		"next to nothing":             func(c *Config) { c.Examples = sureOfFirst(model.Choice, 2, 10) },
		"(0 of 20 right)":             func(c *Config) { c.Examples = sureOfFirst(model.Choice, 2, 40) },
		"(15 of 20 right)":            func(c *Config) { c.Examples = sureOfFirst(model.Choice, 900, 5) },
		"below 0.05":                  func(c *Config) { c.Examples = sureOfFirst(model.Choice, 0.01, 5) },
		"one option":                  func(c *Config) { c.Examples = slices.Repeat([]Example{example(model.Choice, 0, 1)}, 40) },
		"with an option 2":            func(c *Config) { c.Examples = append(good[:40:40], example(model.Choice, 2, 1, 0)) },
		"--holdout is NaN":            func(c *Config) { c.Holdout = math.NaN() },
		"--accuracy is 95":            func(c *Config) { c.Accuracy = 95 },
		"no such file or directory":   func(c *Config) { c.Out = filepath.Join(c.Out, "missing", "out.json") },
	} {
		c := configFor(t, good)
		change(&c)
		_, err := Run(t.Context(), newReciter(), c)
		expectError(t, err, want)
		if _, err := os.Stat(c.Out); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: a file was written", want)
		}
	}
}

func TestRefusalsComeBeforeAnyComputing(t *testing.T) {
	for want, text := range map[string]string{
		"is in the way":      "text,label\n",
		"another checkpoint": strings.Replace(versionOne(), "multilingual", "typed", 1),
		"example 7: ":        versionOne(),
	} {
		m, c := newReciter(), configFor(t, sureOfFirst(model.Choice, 2, 5))
		c.Examples[39].Request.State = model.Text("unreadable")
		c.Out = written(t, text)
		_, err := Run(t.Context(), m, c)
		expectError(t, err, want)
		if m.runs > 0 || string(testutil.Must(os.ReadFile(c.Out))) != text {
			t.Errorf("%s: came after %d runs, or changed the file", want, m.runs)
		}
	}
}

func TestSavingKeepsALinkAndAMode(t *testing.T) {
	target, c := written(t, versionOne()), configFor(t, sureOfFirst(model.Choice, 2, 5))
	testutil.Check(os.Symlink(target, c.Out))
	testutil.Must(Run(t.Context(), newReciter(), c))
	if mode := testutil.Must(os.Stat(target)).Mode(); len(testutil.Must(Load(target)).stored.Questions) != 1 || mode != 0o600 {
		t.Errorf("the link's target has mode %v and holds %s", mode, testutil.Must(os.ReadFile(target)))
	}
}

func TestAThresholdThatFailsOnTheHeldOutPartIsNotOffered(t *testing.T) {
	examples := sureOfFirst(model.Choice, math.Log(16), 4)
	for i := range 8 {
		examples[39-i].Truth = 1
	}
	report := strings.Join(strings.Fields(testutil.Must(Run(t.Context(), newReciter(), configFor(t, examples)))), " ")
	if !strings.Contains(report, "(min_confidence) none 20 of 20 100.0% (95% interval 83.9 to 100.0) 60.0%") || !strings.Contains(report, "failed on these") || strings.Contains(report, "0.8000") {
		t.Errorf("got %s", report)
	}
}

func TestAJointModelsQuestionsNeedInstructions(t *testing.T) {
	joint := newReciter()
	joint.info.Joint = true
	c := configFor(t, sureOfFirst(model.Choice, 1, 4))
	_, err := Run(t.Context(), joint, c)
	expectError(t, err, "reads its id in their place", "give it instructions")

	for _, example := range c.Examples {
		example.Request.Questions[0].Instructions = model.Text("Which?")
	}
	if report := testutil.Must(Run(t.Context(), joint, c)); !strings.Contains(report, "the same questions, ids and order") {
		t.Errorf("got %s", report)
	}
}
