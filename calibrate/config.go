package calibrate

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"

	"gavel/internal/plain"
	"gavel/model"
)

// minExamples is the fewest examples to fit on, and the fewest to hold out.
const minExamples = 20

const labelMore = "label more, a few hundred if you can"

// Example is the right answer to one question of a request. Examples that share a
// Request are answered together.
type Example struct {
	ID      string
	Request *model.Request
	// Question indexes the request's questions, and Truth that question's options.
	Question, Truth int
}

func (e Example) question() model.Question { return e.Request.Questions[e.Question] }

func (e Example) check() error {
	hasQuestion := e.Request != nil && e.Question >= 0 && e.Question < len(e.Request.Questions)
	if !hasQuestion || e.Truth < 0 || e.Truth >= len(e.question().Options) {
		return fmt.Errorf("example %s: its request has no question %d with an option %d", e.ID, e.Question, e.Truth)
	}
	return nil
}

// Config describes a fit.
type Config struct {
	// Examples are split as they come, for each question: the last ones are held out.
	Examples []Example
	// Holdout is the share of the examples that tests the fit.
	Holdout float64
	// Accuracy is the share of right answers for which thresholds are found.
	Accuracy float64
	// FromLog says that the examples are logged calls. Their labels are another model's answers, so the
	// report speaks of agreement. It counts, and leaves out, requests that are too long and rare questions.
	FromLog bool
	// Out is the file to write. One that exists keeps its other questions.
	Out string
	// Progress, if set, gets a progress bar.
	Progress io.Writer
}

// Check finds what is wrong with c without a model, which takes long to load.
func (c Config) Check() error {
	switch {
	case !(c.Holdout > 0 && c.Holdout < 1):
		return fmt.Errorf("--holdout is %v; give a share between 0 and 1, such as 0.5", c.Holdout)
	case !(c.Accuracy > 0 && c.Accuracy <= 1):
		return fmt.Errorf("--accuracy is %v; give a share above 0 and up to 1, such as 0.95", c.Accuracy)
	case c.Out == "":
		return errors.New("--out is empty; name the file to write")
	case len(c.Examples) == 0:
		return fmt.Errorf("there are 0 examples with a label, and a fit needs %d; %s", 2*minExamples, labelMore)
	}
	for _, example := range c.Examples {
		if err := example.check(); err != nil {
			return err
		}
	}
	c, _ = c.withoutUnfittable()
	for _, indices := range c.byQuestion() {
		if err := c.checkQuestion(indices); err != nil {
			return err
		}
	}
	if _, err := c.existing(); err != nil {
		return err
	}
	return checkWritable(c.Out)
}

// checkQuestion takes the indices of one question's examples.
func (c Config) checkQuestion(indices []int) error {
	q := c.Examples[indices[0]].question()
	fit := c.fitted(len(indices))
	heldOut := len(indices) - fit
	if min(fit, heldOut) < minExamples {
		return fmt.Errorf("question %.80q: %d examples leave %d to fit and %d to hold out, and each part needs %d; %s",
			q.ID, len(indices), fit, heldOut, minExamples, labelMore)
	}
	if len(q.Options) < 2 {
		return fmt.Errorf("question %.80q has one option, so its answer is always certain; give it two or more", q.ID)
	}
	return nil
}

func (c Config) fitted(examples int) int {
	return examples - int(math.Round(c.Holdout*float64(examples)))
}

// byQuestion returns the indices of each question's examples.
func (c Config) byQuestion() (groups [][]int) {
	places := map[string]int{}
	for i, example := range c.Examples {
		digest := example.question().Digest()
		if _, seen := places[digest]; !seen {
			places[digest] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[digest]] = append(groups[places[digest]], i)
	}
	return groups
}

// existing returns nil if there is no file yet.
func (c Config) existing() (*File, error) {
	file, err := Load(c.Out)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is in the way, and is not a calibration file that this gavel can add to; "+
			"move it, or choose another --out", c.Out)
	}
	return file, nil
}

// withoutUnfittable leaves out a log's questions that cannot be fitted, unless that is all of them, and
// says so. A log has questions that were asked once, and unlike a table it is not the user's to correct.
func (c Config) withoutUnfittable() (kept Config, note string) {
	if !c.FromLog {
		return c, ""
	}
	kept = c
	kept.Examples = nil
	var leftOut []string
	for _, indices := range c.byQuestion() {
		if c.checkQuestion(indices) != nil {
			leftOut = append(leftOut, c.Examples[indices[0]].question().ID)
			continue
		}
		for _, i := range indices {
			kept.Examples = append(kept.Examples, c.Examples[i])
		}
	}
	if kept.Examples == nil || leftOut == nil {
		return c, ""
	}
	ids := plain.Line(plain.Shorten(strings.Join(leftOut, ", "), 200))
	return kept, fmt.Sprintf("Left out %s question(s) with too few calls or options to fit: %s.\n",
		plain.Count(len(leftOut)), ids)
}
