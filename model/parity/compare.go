package parity

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/family"
)

// Tolerance is how far answers may be from the oracle's.
type Tolerance struct {
	// Move is the most that a probability may differ.
	Move float64
	// Tie is how close the oracle's two best must be for the answer to change.
	Tie float64
}

// ToleranceFor is the project's promise for a family at a precision.
func ToleranceFor(familyName string, precision device.Precision) Tolerance {
	if precision != device.FP32 {
		return Tolerance{Move: 0.1, Tie: 0.05}
	}
	move := family.Named(familyName).Tolerance
	return Tolerance{Move: move, Tie: 2 * move}
}

// Report is how far a model's answers were from the oracle's.
type Report struct {
	Requests, Questions int
	// LargestMove is the largest difference of any probability, in the case Worst.
	LargestMove float64
	Worst       string
	// Changed counts the answers that differ, and WidestChange is the largest lead
	// that the oracle's answer had among them.
	Changed      int
	WidestChange float64
}

func (r Report) String() string {
	return fmt.Sprintf("%d requests, %d questions, largest move %.2g (%s), %d changed answers",
		r.Requests, r.Questions, r.LargestMove, r.Worst, r.Changed)
}

// Within says what in the report is beyond a tolerance, or returns nil.
func (r Report) Within(t Tolerance) error {
	switch {
	case r.Questions == 0:
		return errors.New("no question was compared")
	case r.LargestMove > t.Move:
		return fmt.Errorf("a probability in case %s is off by %.2g, and the limit is %g",
			r.Worst, r.LargestMove, t.Move)
	case r.WidestChange > t.Tie:
		return fmt.Errorf("an answer changed that led by %.2g, and the limit is %g", r.WidestChange, t.Tie)
	}
	return nil
}

// Compare asks the model every case. Any difference in token rows, counts or
// refusals is an error; differences in probabilities go into the report.
func Compare(ctx context.Context, m model.Model, cases []Case) (Report, error) {
	var report Report
	for _, c := range cases {
		if err := report.add(ctx, m, c); err != nil {
			return report, fmt.Errorf("case %s: %w", c.Name, err)
		}
	}
	return report, nil
}

func (r *Report) add(ctx context.Context, m model.Model, c Case) error {
	request, err := model.ParseRequest([]byte(c.Request))
	if err != nil {
		return err
	}
	result, err := m.Answer(ctx, request, func(ctx context.Context, rows []model.Row) ([]model.Output, error) {
		if err := sameRows(rows, c.Rows); err != nil {
			return nil, err
		}
		return m.Run(ctx, rows)
	})
	r.Requests++
	if _, refused := errors.AsType[*model.TooLongError](err); refused && c.Error != "" {
		return nil
	}
	if err != nil {
		return err
	}
	if u := result.Usage; u.InputTokens != c.InputTokens || u.StateTokensDropped != c.StateTokensDropped {
		return fmt.Errorf("%d tokens read and %d dropped, and the oracle has %d and %d",
			u.InputTokens, u.StateTokensDropped, c.InputTokens, c.StateTokensDropped)
	}
	for i, answer := range result.Answers {
		r.Note(c.Name, answer.Probabilities, c.Answers[i])
	}
	return nil
}

// Note adds one question's probabilities, and those that they should equal.
func (r *Report) Note(name string, got, want []float64) {
	r.Questions++
	for i := range want {
		if move := math.Abs(got[i] - want[i]); move > r.LargestMove {
			r.LargestMove, r.Worst = move, name
		}
	}
	chosen := slices.Index(got, slices.Max(got))
	if lead := slices.Max(want) - want[chosen]; lead > 0 {
		r.Changed++
		r.WidestChange = max(r.WidestChange, lead)
	}
}

func sameRows(got []model.Row, want []Row) error {
	if len(got) != len(want) {
		return fmt.Errorf("%d rows, and the oracle has %d", len(got), len(want))
	}
	for i, row := range got {
		sameTokens := slices.Equal(row.Prefix, want[i].Prefix) && slices.Equal(row.Tokens, want[i].Tokens)
		if !sameTokens || !slices.Equal(row.Markers, want[i].Markers) {
			return fmt.Errorf("row %d is\n%v %v marked at %v, and the oracle's is\n%v %v marked at %v",
				i, row.Prefix, row.Tokens, row.Markers, want[i].Prefix, want[i].Tokens, want[i].Markers)
		}
	}
	return nil
}
