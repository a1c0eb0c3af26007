package calibrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"

	"gavel/internal/plain"
	"gavel/internal/progress"
	"gavel/internal/stats"
	"gavel/model"
)

// leastInPart is the fewest examples to fit on, and the fewest to hold out.
const leastInPart = 20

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
	if e.Request == nil || e.Question < 0 || e.Question >= len(e.Request.Questions) || e.Truth < 0 || e.Truth >= len(e.question().Options) {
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
	// Agreement says that the labels are another model's answers, as those of a log are.
	Agreement bool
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
	}
	if len(c.Examples) == 0 {
		return fmt.Errorf("there are 0 examples with a label, and a fit needs %d; label more, a few hundred if you can", 2*leastInPart)
	}
	for _, example := range c.Examples {
		if err := example.check(); err != nil {
			return err
		}
	}
	for _, indices := range c.byQuestion() {
		q := c.Examples[indices[0]].question()
		if n, fit := len(indices), c.fitted(len(indices)); min(fit, n-fit) < leastInPart {
			return fmt.Errorf("question %.80q: %d examples leave %d to fit and %d to hold out, and each part needs %d; label more, a few hundred if you can",
				q.ID, n, fit, n-fit, leastInPart)
		}
		if len(q.Options) < 2 {
			return fmt.Errorf("question %.80q has one option, so its answer is always certain; give it two or more", q.ID)
		}
	}
	if _, err := c.existing(); err != nil {
		return err
	}
	return checkWritable(c.Out)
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
			places[digest], groups = len(groups), append(groups, nil)
		}
		groups[places[digest]] = append(groups[places[digest]], i)
	}
	return groups
}

// existing returns nil if there is no file yet.
func (c Config) existing() (*File, error) {
	file, err := Load(c.Out)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is in the way, and is not a calibration file that this gavel can add to; move it, or choose another --out", c.Out)
	}
	return file, nil
}

// Run asks m about every example, fits each question's temperature and threshold, and
// writes them to c.Out. It returns a report for people.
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
	var fits []questionFit
	for _, indices := range c.byQuestion() {
		var own []stats.Forecast
		for _, i := range indices {
			own = append(own, outcomes[i])
		}
		cut := c.fitted(len(own))
		fits = append(fits, fitQuestion(c.Examples[indices[0]].question(), own[:cut], own[cut:], c.Accuracy))
	}
	// Among several, one such question must not cost the others their fit.
	if len(fits) == 1 && fits[0].unfitted != nil {
		return "", fits[0].unfitted
	}
	// Read again, since a fit for another question may have ended meanwhile.
	file, err := c.fileFor(loaded)
	if err != nil {
		return "", err
	}
	var reports []string
	var replaced string
	for _, f := range fits {
		reports, replaced = append(reports, f.report(c.Agreement)), replaced+file.enter(f.entry())
	}
	return strings.Join(reports, "\n") + replaced, file.save(c.Out)
}

// enter adds a question to the file, and says what that replaces.
func (s *stored) enter(q fittedQuestion) string {
	s.Version = formatVersion
	i := s.find(q.SHA256)
	if i < 0 {
		s.Questions = append(s.Questions, q)
		return ""
	}
	old := s.Questions[i]
	s.Questions[i] = q
	return fmt.Sprintf("This replaces the file's temperature of %.3f and threshold of %.4f for %s.\n", old.Temperature, *old.Threshold, plain.Line(old.ID))
}

func (c Config) fileFor(loaded checkpoint) (*stored, error) {
	file, err := c.existing()
	switch {
	case err != nil:
		return nil, err
	case file == nil:
		return &stored{header{formatName, formatVersion}, loaded, nil, nil}, nil
	case !file.stored.Checkpoint.same(loaded):
		return nil, fmt.Errorf("%s: %w, %s; choose another --out", c.Out, ErrOtherCheckpoint, file.stored.Checkpoint)
	}
	return &file.stored, nil
}

// ask first shows every example to m without computing it, so that one that is
// too long is refused now and not an hour in.
func (c Config) ask(ctx context.Context, m model.Model) ([]stats.Forecast, error) {
	accepted := errors.New("accepted")
	decline := func(context.Context, []model.Row) ([]model.Output, error) { return nil, accepted }
	results := map[*model.Request]*model.Result{}
	for _, example := range c.Examples {
		if _, seen := results[example.Request]; seen {
			continue
		}
		if _, err := m.Answer(ctx, example.Request, decline); err != nil && !errors.Is(err, accepted) {
			return nil, fmt.Errorf("example %s: %w", example.ID, err)
		}
		results[example.Request] = nil
	}
	bar := progress.Steps(c.Progress, "asking", len(results))
	defer bar.Done()
	outcomes := make([]stats.Forecast, len(c.Examples))
	for i, example := range c.Examples {
		if results[example.Request] == nil {
			result, err := model.Decide(ctx, m, example.Request)
			if err != nil {
				return nil, fmt.Errorf("example %s: %w", example.ID, err)
			}
			results[example.Request] = result
			bar.Add(1)
		}
		outcomes[i] = stats.NewForecast(results[example.Request].Answers[example.Question].Probabilities, example.Truth)
	}
	return outcomes, nil
}
