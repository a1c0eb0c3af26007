package laya

import (
	"cmp"
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/internal/work"
)

// The remedies for a row that is too long.
const (
	beyondMaxLen    = `raise max_len, shorten the input, or set overflow to "fit"`
	beyondPositions = `shorten the input, or set overflow to "windows" or "truncate"`
)

// planner fits one request into rows, by its overflow policy.
type planner struct {
	rows               *rowBuilder
	state              []int32
	maxLen, headMaxLen int
	// positions is the longest row that the encoder can read.
	positions int
	overflow  model.Overflow
	// keepEnd truncates the start of the state. Upstream takes an array for a
	// conversation, whose end matters most.
	keepEnd bool
	// parallel is the option layout in which their order must not matter.
	parallel bool
	// temperature is the request's.
	temperature float64
	usage       model.Usage
	// allowance is for the questions' text.
	allowance *work.Allowance
}

func (m *laya) newPlanner(request *model.Request) (*planner, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	if request.State.Kind == model.Null {
		return nil, &model.UnsupportedError{Field: "state", Reason: `Laya cannot read null; send "" for an empty state`}
	}
	if request.MaxLen > m.positions {
		reason := fmt.Sprintf("this encoder has %d positions", m.positions)
		return nil, &model.UnsupportedError{Field: "max_len", Reason: reason}
	}
	forState, forQuestions := m.allowances(request)
	state, err := m.rows.encode(render(request.State), forState)
	if err != nil {
		return nil, err
	}
	return &planner{
		rows:        m.rows,
		state:       state,
		maxLen:      cmp.Or(request.MaxLen, m.config.MaxLen),
		headMaxLen:  cmp.Or(request.HeadMaxLen, m.config.HeadMaxLen),
		positions:   m.positions,
		overflow:    request.Overflow,
		keepEnd:     request.State.Kind == model.Array,
		parallel:    m.config.parallel(),
		temperature: cmp.Or(request.Temperature, 1),
		usage:       model.Usage{StateTokens: len(state)},
		allowance:   forQuestions,
	}, nil
}

// allowances bound the tokenizing, except where the usage must say how much was cut.
func (m *laya) allowances(request *model.Request) (forState, forQuestions *work.Allowance) {
	all := work.AllowanceOf(request)
	switch request.Overflow {
	case model.OverflowTruncate:
		return &work.Allowance{}, &work.Allowance{}
	case model.OverflowWindows:
		return all, all
	case model.OverflowError:
		return work.StateAllowance(request, cmp.Or(request.MaxLen, m.config.MaxLen), beyondMaxLen), all
	}
	return work.StateAllowance(request, m.positions, beyondPositions), all
}

// plan is how a question is read in one order of its options. It is made before
// any row is, so that a request's cost is known before it is paid.
type plan struct {
	question model.Question
	head     head
	order    []int
	windows  windows
	// rounds has the sizes of each round's groups. The last round is one group.
	rounds [][]int
	// rowLengths has the most tokens that each row over one window can have.
	rowLengths []int
	// tournaments, one for each window, are made by start.
	tournaments []*tournament
	// widened says that a row exceeded max_len or head_max_len. With several rounds
	// that depends on the winners, so it is set as they are played.
	widened bool
}

// plans returns a plan for each order, and notes in usage what they take.
func (r *planner) plans(q model.Question, orders [][]int) ([]*plan, error) {
	full, err := r.rows.head(q, r.allowance)
	if err != nil {
		return nil, err
	}
	overBudget := full.exceeds(r.headMaxLen)
	fitsRow := len(r.state) <= full.stateBudget(r.maxLen)
	switch {
	case !overBudget && fitsRow:
		return r.inOneRow(q, full, r.state, orders), nil
	case r.overflow == model.OverflowTruncate:
		return r.truncated(q, full.truncate(r.headMaxLen), orders)
	case r.overflow == model.OverflowWindows:
		return r.windowed(q, full, orders)
	case r.overflow != model.OverflowError:
		return r.fitted(q, full, orders)
	case overBudget:
		return nil, r.headTooLong(q, full)
	}
	return nil, r.rowTooLong(q, full, r.maxLen, beyondMaxLen)
}

func (r *planner) inOneRow(q model.Question, h head, state []int32, orders [][]int) []*plan {
	plans := make([]*plan, len(orders))
	for i, order := range orders {
		plans[i] = &plan{
			question: q, head: h, order: order, windows: windows{state, len(state)}, rounds: [][]int{{len(order)}},
			rowLengths: []int{min(h.size()+len(state)+rowSpecials, r.maxLen)},
		}
	}
	return plans
}

// truncated plans the row as upstream does, from a head that is already cut.
func (r *planner) truncated(q model.Question, h head, orders [][]int) ([]*plan, error) {
	for _, order := range orders {
		// CLS and SEP come before the options, and the last option starts with its marker.
		needed := 2 + h.size() - len(h.options[order[len(order)-1]]) + 1
		if needed > r.maxLen {
			return nil, &model.TooLongError{
				What:   fmt.Sprintf("question %.80q up to its last option, even when cut", q.ID),
				Tokens: needed, Limit: r.maxLen, Remedy: `raise max_len, use fewer options, or set overflow to "fit"`,
			}
		}
	}
	kept := min(len(r.state), max(h.stateBudget(r.maxLen), 0))
	state := r.state[:kept]
	if r.keepEnd {
		state = r.state[len(r.state)-kept:]
	}
	r.usage.Truncated = append(r.usage.Truncated, q.ID)
	r.usage.StateTokensDropped = max(r.usage.StateTokensDropped, len(r.state)-kept)
	return r.inOneRow(q, h, state, orders), nil
}

// fitted plans rows that each hold the whole state. They keep to max_len, for which
// the model was trained, if a tournament allows that, and otherwise grow.
func (r *planner) fitted(q model.Question, full head, orders [][]int) ([]*plan, error) {
	pair := full.longestPair()
	// A state that fills most of the row would leave a tournament of many small rows.
	worthKeeping := len(r.state) <= max(r.maxLen/2, full.stateBudget(r.maxLen))
	switch {
	case worthKeeping && len(r.state) <= pair.stateBudget(r.maxLen):
		return r.inRounds(q, full, orders, r.maxLen, len(r.state)), nil
	case len(r.state) <= pair.stateBudget(r.positions):
		return r.inRounds(q, full, orders, r.positions, len(r.state)), nil
	}
	return nil, r.rowTooLong(q, full, r.positions, beyondPositions)
}

// windowed plans rows of max_len that hold every token between them. The state gets
// half of the row if it needs that much, or as little as an eighth if the two longest
// options would not otherwise fit.
func (r *planner) windowed(q model.Question, full head, orders [][]int) ([]*plan, error) {
	pair := full.longestPair()
	minState := min(len(r.state), max(r.maxLen/8, 1))
	if pair.stateBudget(r.maxLen) >= minState {
		reserved := min(len(r.state), r.maxLen/2, pair.stateBudget(r.maxLen))
		return r.inRounds(q, full, orders, r.maxLen, reserved), nil
	}
	what := fmt.Sprintf("the instructions of question %.80q, with the least that must share their row", q.ID)
	if longest := pair.options[0]; len(longest) > len(pair.instructions) {
		at := slices.IndexFunc(full.options, func(option []int32) bool { return len(option) == len(longest) })
		what = fmt.Sprintf("option %.80q of question %.80q, with the least that must share its row",
			q.Options[at].Label, q.ID)
	}
	return nil, &model.TooLongError{
		What: what, Tokens: pair.size() + minState + rowSpecials, Limit: r.maxLen,
		Remedy: `shorten the question, raise max_len, or set overflow to "fit" or "truncate"`,
	}
}

// inRounds plans rows of up to limit tokens, of which at least reserved are for the state.
func (r *planner) inRounds(q model.Question, full head, orders [][]int, limit, reserved int) []*plan {
	var windowed, narrowed bool
	plans := make([]*plan, len(orders))
	for i, order := range orders {
		if r.parallel {
			order = full.byTokens(order)
		}
		forOptions := limit - rowSpecials - len(full.instructions) - reserved
		rounds, heads := schedule(full.pick(order), forOptions, r.headMaxLen)
		p := &plan{question: q, head: full, order: order, rounds: rounds, windows: windows{r.state, len(r.state)}}
		for _, h := range heads {
			p.windows.size = min(p.windows.size, h.stateBudget(limit))
		}
		for _, h := range heads {
			p.rowLengths = append(p.rowLengths, h.size()+p.windows.size+rowSpecials)
		}
		plans[i] = p
		windowed = windowed || p.windows.count() > 1
		narrowed = narrowed || len(rounds) > 1
	}
	if windowed {
		r.usage.Windowed = append(r.usage.Windowed, q.ID)
	}
	if narrowed {
		r.usage.Narrowed = append(r.usage.Narrowed, q.ID)
	}
	return plans
}

func (r *planner) rowTooLong(q model.Question, full head, limit int, remedy string) error {
	return &model.TooLongError{
		What:   fmt.Sprintf("question %.80q with the state", q.ID),
		Tokens: full.size() + len(r.state) + rowSpecials, Limit: limit, Remedy: remedy,
	}
}

func (r *planner) headTooLong(q model.Question, full head) error {
	for i, option := range full.options {
		if tokens := len(option) - 1; tokens > maxOptionTokens {
			return &model.TooLongError{
				What:   fmt.Sprintf("option %.80q of question %.80q", q.Options[i].Label, q.ID),
				Tokens: tokens, Limit: maxOptionTokens, Remedy: `shorten it, or set overflow to "fit"`,
			}
		}
	}
	return &model.TooLongError{
		What: fmt.Sprintf("the instructions and options of question %.80q", q.ID),
		// Upstream keeps this much for the instructions, however short they are.
		Tokens: full.size() + max(0, instructionsReserve-len(full.instructions)), Limit: r.headMaxLen,
		Remedy: `raise head_max_len, or set overflow to "fit"`,
	}
}
