package calibrate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gavel/internal/plain"
	"gavel/internal/progress"
	"gavel/internal/stats"
	"gavel/model"
)

// Run asks m about every example, fits each question's temperature and threshold, and
// writes them to c.Out. It returns a report for people.
func Run(ctx context.Context, m model.Model, c Config) (string, error) {
	if err := c.Check(); err != nil {
		return "", err
	}
	if _, err := c.fileFor(m.Info()); err != nil {
		return "", err
	}
	if err := c.checkWording(m.Info()); err != nil {
		return "", err
	}
	c, notes, err := c.screen(ctx, m)
	if err != nil {
		return notes, err
	}
	forecasts, err := c.ask(ctx, m)
	if err != nil {
		return "", err
	}
	fits := c.fit(forecasts)
	// Among several, one such question must not cost the others their fit.
	if len(fits) == 1 && fits[0].unfitted != nil {
		return "", fits[0].unfitted
	}
	// Read again, since a fit for another question may have ended meanwhile.
	file, err := c.fileFor(m.Info())
	if err != nil {
		return "", err
	}
	var reports []string
	for _, f := range fits {
		reports = append(reports, f.report(c.FromLog)+file.enter(f.entry()))
	}
	if m.Info().Joint {
		notes += "This model reads a request's questions together, so the fit was tested only for requests " +
			"with the same questions, ids and order.\n"
	}
	return notes + strings.Join(reports, "\n"), file.save(c.Out)
}

// checkWording refuses a question that a joint model knows only by its id. A calibration
// leaves ids out, so it would take that question for every other with the same options.
func (c Config) checkWording(info model.Info) error {
	for _, example := range c.Examples {
		if q := example.question(); info.Joint && q.Instructions.IsBlank() {
			return fmt.Errorf("question %.80q has no instructions, so %s reads its id in their place, "+
				"which a calibration does not keep; give it instructions", q.ID, info.Name)
		}
	}
	return nil
}

func (c Config) fit(forecasts []stats.Forecast) (fits []questionFit) {
	for _, indices := range c.byQuestion() {
		var own []stats.Forecast
		for _, i := range indices {
			own = append(own, forecasts[i])
		}
		cut := c.fitted(len(own))
		fits = append(fits, fitQuestion(c.Examples[indices[0]].question(), own[:cut], own[cut:], c.Accuracy))
	}
	return fits
}

// enter adds a question to the file, and says what that replaces.
func (s *stored) enter(q fittedQuestion) string {
	i := s.find(q.SHA256)
	if i < 0 {
		s.Questions = append(s.Questions, q)
		return ""
	}
	old := s.Questions[i]
	s.Questions[i] = q
	return fmt.Sprintf("This replaces the file's temperature of %.3f and threshold of %.4f for %s.\n",
		old.Temperature, *old.Threshold, plain.Line(old.ID))
}

// fileFor returns what c.Out holds, if anything, in today's version.
func (c Config) fileFor(info model.Info) (*stored, error) {
	file, err := c.existing()
	if err != nil {
		return nil, err
	}
	if file == nil {
		file = &File{}
	} else if err := file.stored.Checkpoint.check(info); err != nil {
		return nil, fmt.Errorf("%s: %w; choose another --out", c.Out, err)
	}
	file.stored.header = header{formatName, formatVersion}
	file.stored.Checkpoint, err = identify(info)
	return &file.stored, err
}

// screen shows every request to m without computing it, so that one that is too long
// is refused now and not an hour in. It returns the examples to fit on, and says what it left out.
func (c Config) screen(ctx context.Context, m model.Model) (kept Config, notes string, err error) {
	accepted := errors.New("accepted")
	decline := func(context.Context, []model.Row) ([]model.Output, error) { return nil, accepted }
	kept = c
	kept.Examples = nil
	fits := map[*model.Request]bool{}
	var tooLong int
	for _, example := range c.Examples {
		if _, seen := fits[example.Request]; !seen {
			_, err := m.Answer(ctx, example.Request, decline)
			_, isTooLong := errors.AsType[*model.TooLongError](err)
			switch {
			case isTooLong && c.FromLog:
				tooLong++
			case err != nil && !errors.Is(err, accepted):
				return c, "", fmt.Errorf("example %s: %w", example.ID, err)
			}
			fits[example.Request] = !isTooLong
		}
		if fits[example.Request] {
			kept.Examples = append(kept.Examples, example)
		}
	}
	kept, notes = kept.withoutUnfittable()
	if tooLong > 0 {
		notes += fmt.Sprintf("Left out %s call(s) that are too long for this model.\n", plain.Count(tooLong))
	}
	return kept, notes, kept.Check()
}

func (c Config) ask(ctx context.Context, m model.Model) ([]stats.Forecast, error) {
	results := map[*model.Request]*model.Result{}
	for _, example := range c.Examples {
		results[example.Request] = nil
	}
	bar := progress.Steps(c.Progress, "asking", len(results))
	defer bar.Done()
	forecasts := make([]stats.Forecast, len(c.Examples))
	for i, example := range c.Examples {
		if results[example.Request] == nil {
			result, err := model.Decide(ctx, m, example.Request)
			if err != nil {
				return nil, fmt.Errorf("example %s: %w", example.ID, err)
			}
			results[example.Request] = result
			bar.Add(1)
		}
		answer := results[example.Request].Answers[example.Question]
		forecasts[i] = stats.NewForecast(answer.Probabilities, example.Truth)
	}
	return forecasts, nil
}
