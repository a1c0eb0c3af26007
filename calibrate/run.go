package calibrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"gavel/internal/bucket"
	"gavel/internal/progress"
	"gavel/model"
)

// leastInPart is the fewest examples to fit on, and the fewest to hold out.
const leastInPart = 20

// Example is a request with one question, and the index of its right option.
type Example struct {
	ID      string
	Request *model.Request
	Truth   int
}

// Config describes a fit.
type Config struct {
	// Examples are split as they come: the last ones are held out.
	Examples []Example
	// Holdout is the share of the examples that tests the fit.
	Holdout float64
	// Accuracy is the share of right answers for which thresholds are found.
	Accuracy float64
	// Out is the file to write. One that exists keeps its other temperatures.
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
	}
	if n, fit := len(c.Examples), c.fitted(); min(fit, n-fit) < leastInPart {
		return fmt.Errorf("%d examples leave %d to fit and %d to hold out, and each part needs %d; label more, a few hundred if you can",
			n, fit, n-fit, leastInPart)
	}
	if len(c.Examples[0].Request.Questions[0].Options) < 2 {
		return errors.New("the question has one option, so its answer is always certain; give it two or more")
	}
	if _, err := c.existing(); err != nil {
		return err
	}
	return checkWritable(c.Out)
}

func (c Config) fitted() int {
	return len(c.Examples) - int(math.Round(c.Holdout*float64(len(c.Examples))))
}

// existing returns nil if there is no file yet.
func (c Config) existing() (*File, error) {
	file, err := Load(c.Out)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is in the way, and is not a calibration file that this gavel can add to; move it, or choose another --out", c.Out)
	}
	return file, nil
}

// Run asks m about every example, fits a temperature and writes it to c.Out. It
// returns a report for people.
func Run(ctx context.Context, m model.Model, c Config) (string, error) {
	if err := c.Check(); err != nil {
		return "", err
	}
	loaded, err := identify(m.Info())
	if err != nil {
		return "", err
	}
	if _, err := c.fileFor(loaded); err != nil {
		return "", err
	}
	outcomes, err := c.ask(ctx, m)
	if err != nil {
		return "", err
	}
	r := report{
		bucket: bucket.Of(outcomes[0].Type, len(outcomes[0].Options)), accuracy: c.Accuracy,
		fit: outcomes[:c.fitted()], heldOut: outcomes[c.fitted():],
	}
	if r.temperature, err = fitTemperature(r.fit); err != nil {
		return "", err
	}
	// Read again, since a fit for another question may have ended meanwhile.
	file, err := c.fileFor(loaded)
	if err != nil {
		return "", err
	}
	text := r.String()
	if old, found := file.Temperatures[r.bucket]; found {
		text += fmt.Sprintf("\nThis replaces the file's temperature of %.3f for %s.\n", old, r.bucket)
	}
	file.Temperatures[r.bucket] = r.temperature
	return text, file.save(c.Out)
}

func (c Config) fileFor(loaded checkpoint) (*stored, error) {
	file, err := c.existing()
	switch {
	case err != nil:
		return nil, err
	case file == nil:
		return &stored{header{formatName, formatVersion}, loaded, map[string]float64{}}, nil
	case !file.stored.Checkpoint.same(loaded):
		return nil, fmt.Errorf("%s: %w, %s; choose another --out", c.Out, ErrOtherCheckpoint, file.stored.Checkpoint)
	}
	return &file.stored, nil
}

// ask first shows every example to m without computing it, so that one that is
// too long is refused now and not an hour in.
func (c Config) ask(ctx context.Context, m model.Model) ([]outcome, error) {
	accepted := errors.New("accepted")
	decline := func(context.Context, []model.Row) ([]model.Output, error) { return nil, accepted }
	for _, example := range c.Examples {
		if _, err := m.Answer(ctx, example.Request, decline); err != nil && !errors.Is(err, accepted) {
			return nil, fmt.Errorf("example %s: %w", example.ID, err)
		}
	}
	bar := progress.Steps(c.Progress, "asking", len(c.Examples))
	defer bar.Done()
	outcomes := make([]outcome, len(c.Examples))
	for i, example := range c.Examples {
		result, err := model.Decide(ctx, m, example.Request)
		if err != nil {
			return nil, fmt.Errorf("example %s: %w", example.ID, err)
		}
		outcomes[i] = outcome{result.Answers[0], example.Truth}
		bar.Add(1)
	}
	return outcomes, nil
}
