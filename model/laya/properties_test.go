package laya

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gavel/internal/testutil"
	"gavel/model"
)

// drawn is a request with one question, and the sizes of its parts.
type drawn struct {
	*model.Request
	state, instructions int
	options             []int
}

// forRequests checks seeded requests on every side of every budget.
func forRequests(t *testing.T, check func(d drawn)) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		upTo := func(limits ...int) int { return 1 + random.IntN(limits[random.IntN(len(limits))]) }
		kind, count := model.Choice, upTo(4, 20, 100, 255)
		switch random.IntN(5) {
		case 0:
			kind, count = model.Noul, 2
		case 1:
			kind, count = model.Score, upTo(10)
		}
		d, longest := drawn{state: upTo(10, 10, 300, 900) - 1, instructions: upTo(10, 10, 200)}, upTo(3, 3, 30, 150)
		for range count {
			d.options = append(d.options, upTo(longest))
		}
		q := question(kind, d.instructions, d.options...)
		if random.IntN(3) == 0 {
			q.OptionOrder = random.Perm(count)
		}
		d.Request = request(d.state, q)
		d.MaxLen, d.HeadMaxLen, d.Orders = 40+upTo(100, 600), upTo(300, 800), upTo(1, 4)-1
		if check(d); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

// answerOrSkip returns nil for a question that is too long for any row.
func answerOrSkip(t *testing.T, j *judge, d drawn) *model.Result {
	result, err := j.answer(d.Request)
	if _, tooLong := errors.AsType[*model.TooLongError](err); tooLong {
		const mostAdded = 4 + 2 + 2*3
		if d.instructions+2*slices.Max(d.options)+mostAdded+d.MaxLen/8 <= d.MaxLen {
			t.Errorf("two options fit a row, but got %v", err)
		}
		return nil
	}
	return testutil.Must(result, err)
}

func contains(tokens, run []int32) bool {
	at := slices.Index(tokens, run[0])
	return at >= 0 && slices.Equal(tokens[at:min(len(tokens), at+len(run))], run)
}

func TestFitHasTheWholeStateInEveryRow(t *testing.T) {
	forRequests(t, func(d drawn) {
		j, met := &judge{logit: erratic}, map[int]bool{}
		u := testutil.Must(j.answer(d.Request)).Usage
		for _, row := range j.rows {
			if !slices.Equal(row.state, span(firstState, d.state)) || len(row.Tokens) > d.MaxLen && u.Widened == nil {
				t.Errorf("a row of %d tokens has %d of the state's %d, and the usage is %+v", len(row.Tokens), len(row.state), d.state, u)
			}
			for slot, option := range row.options {
				met[option] = contains(row.Tokens[row.Markers[slot]:], span(firstOption+option*optionStep, d.options[option]))
			}
		}
		if len(met) != len(d.options) || slices.Contains(slices.Collect(maps.Values(met)), false) || u.Windowed != nil {
			t.Errorf("the options read whole are %v, and the usage is %+v", met, u)
		}
	})
}

func TestWindowsReadEveryTokenAndEveryOptionMeetsTheWholeState(t *testing.T) {
	met := map[[3]bool]int{}
	forRequests(t, func(d drawn) {
		d.Overflow = inWindows
		j := &judge{logit: erratic}
		result := answerOrSkip(t, j, d)
		if result == nil {
			return
		}
		// read counts, for each option, the state's tokens that it has met from the start.
		read := slices.Repeat([]int{-1}, len(d.options))
		slices.SortStableFunc(j.rows, func(a, b seen) int { return slices.Compare(a.state, b.state) })
		for _, row := range j.rows {
			start := 0
			if d.state > 0 {
				start = int(row.state[0]) - firstState
			}
			if len(row.Tokens) > d.MaxLen || !contains(row.Tokens, span(firstInstruction, d.instructions)) ||
				!slices.Equal(row.state, span(firstState+start, len(row.state))) {
				t.Errorf("a row is too long, or lacks a token: %v", row.Tokens)
			}
			for slot, option := range row.options {
				if row.Tokens[row.Markers[slot]] != maskID ||
					!contains(row.Tokens[row.Markers[slot]:], span(firstOption+option*optionStep, d.options[option])) {
					t.Errorf("option %d is cut or unmarked in %v", option, row.Tokens)
				}
				if start > 0 && read[option]-start < len(row.state)/2 {
					t.Errorf("option %d has read %d tokens, and its next window of %d starts at %d", option, read[option], len(row.state), start)
				}
				read[option] = start + len(row.state)
			}
		}
		if slices.Min(read) != d.state {
			t.Errorf("the options met %v tokens of %d", read, d.state)
		}
		u := result.Usage
		if u.Rows != len(j.rows) || u.InputTokens != j.tokens() || u.Truncated != nil || u.StateTokensDropped != 0 ||
			(u.Windowed != nil) != slices.ContainsFunc(j.rows, func(row seen) bool { return len(row.state) < d.state }) ||
			(u.Narrowed != nil) != slices.ContainsFunc(j.rows, func(row seen) bool { return len(row.options) < len(d.options) }) {
			t.Errorf("%d rows of %d tokens are reported as %+v", len(j.rows), j.tokens(), u)
		}
		met[[3]bool{u.Widened != nil, u.Windowed != nil, u.Narrowed != nil}]++
	})
	if len(met) != 8 {
		t.Errorf("the requests do not mix widening, windows and rounds in all 8 ways: %v", met)
	}
}

func TestTheWinnerOfTheFinalIsTheChoiceAndNoOptionGetsZero(t *testing.T) {
	forRequests(t, func(d drawn) {
		j := &judge{logit: erratic}
		result := answerOrSkip(t, j, d)
		if result == nil {
			return
		}
		p, sum := result.Answers[0].Probabilities, 0.0
		for _, probability := range p {
			sum += probability
		}
		if len(p) != len(d.options) || !(slices.Min(p) > 0) || math.Abs(sum-1) > 1e-12 {
			t.Errorf("got %v", p)
		}
		if result.Usage.Windowed == nil && result.Answers[0].Orders <= 1 {
			final, best := j.rows[len(j.rows)-1], 0
			for slot := range final.options {
				if erratic(final, slot) > erratic(final, best) {
					best = slot
				}
			}
			if p[final.options[best]] != slices.Max(p) {
				t.Errorf("option %d won the final, but got %v", final.options[best], p)
			}
		}
	})
}

// A model whose logits depend on the option alone has one right answer, however
// the options are grouped and ordered.
func TestRoundsRecoverTheAnswerOfOneRow(t *testing.T) {
	merit := func(option int) float64 { return float64(option*37%101) / 16 }
	forRequests(t, func(d drawn) {
		j := &judge{logit: func(row seen, slot int) float64 { return merit(row.options[slot]) }}
		if result := answerOrSkip(t, j, d); result != nil {
			weights := make([]float64, len(d.options))
			for option := range weights {
				weights[option] = math.Exp(merit(option))
			}
			expectProbabilities(t, result.Answers[0], weights...)
		}
	})
}

func TestInputWithinTheBudgetsGetsOneAnswerUnderAllPolicies(t *testing.T) {
	within := 0
	forRequests(t, func(d drawn) {
		answer := func(overflow model.Overflow) (*model.Result, error) {
			d.Overflow = overflow
			return (&judge{logit: erratic}).answer(d.Request)
		}
		want, err := answer(refuse)
		if err != nil {
			if cut, err := answer(truncate); err == nil && cut.Usage.Truncated == nil {
				t.Error("error refuses what truncate reads whole")
			}
			return
		}
		within++
		diff := cmp.Diff(want, testutil.Must(answer(fit))) +
			cmp.Diff(want, testutil.Must(answer(inWindows))) +
			cmp.Diff(want, testutil.Must(answer(truncate)))
		if diff != "" {
			t.Error(diff)
		}
	})
	if within < 30 {
		t.Errorf("only %d requests were within their budgets", within)
	}
}

func TestMaxTokensIsNeverPassedAndIsExactWithoutRounds(t *testing.T) {
	forRequests(t, func(d drawn) {
		for _, d.Overflow = range []model.Overflow{fit, inWindows, truncate} {
			d.MaxTokens = 0
			result, err := (&judge{logit: erratic}).answer(d.Request)
			if err != nil {
				continue
			}
			used, j := result.Usage.InputTokens, &judge{logit: erratic}
			d.MaxTokens = used - 1
			_, err = j.answer(d.Request)
			refusal, ok := errors.AsType[*model.TooLongError](err)
			if !ok || j.calls > 0 || refusal.Tokens < used || result.Usage.Narrowed == nil && refusal.Tokens != used {
				t.Errorf("%s uses %d tokens, and a limit of one less gave %v after %d runs", d.Overflow, used, err, j.calls)
				return
			}
			d.MaxTokens = refusal.Tokens
			started := errors.New("started")
			if _, err := fakeLaya().Answer(t.Context(), d.Request, failing(started)); !errors.Is(err, started) {
				t.Errorf("a limit of %d gave %v", d.MaxTokens, err)
			}
		}
	})
}
