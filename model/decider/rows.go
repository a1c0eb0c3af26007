package decider

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/internal/orders"
	"gavel/model/internal/qwenrun"
	"gavel/model/internal/work"
	"gavel/tokenize"
)

// questionsAtOnce is how many questions upstream fits into its window together.
const questionsAtOnce = 32

const shortenOrCut = `shorten it, or set overflow to "truncate"`

var errLostBreaks = errors.New(qwenrun.TokenizerFile + " does not keep line breaks, " +
	"at which Decider finds its options; use the tokenizer that the checkpoint was trained with")

// rowBuilder lays out a request as Decider reads it: the state's text is the prefix,
// and each question's text a row. Together they must fit the window, and a question
// three quarters of it.
type rowBuilder struct {
	tokenizer   tokenize.Tokenizer
	lineBreaks  map[int32]int
	window      int
	temperature func(model.Type) float64
}

func newRowBuilder(tokenizer tokenize.Tokenizer, c *config) (*rowBuilder, error) {
	b := &rowBuilder{
		tokenizer: tokenizer, lineBreaks: tokenizer.LineBreaks(), window: c.Window, temperature: c.temperatureFor,
	}
	// A trial row refuses, at load, a tokenizer that drops line breaks.
	_, err := b.row(model.Question{Type: model.Noul, Options: make([]model.Option, 2)}, []int{0, 1}, &work.Allowance{})
	return b, err
}

// rows returns a row for each order of each question. Its usage counts the prefixes
// only: as upstream does, one for each batch of questions.
func (b *rowBuilder) rows(request *model.Request) (rows []model.Row, usage model.Usage, err error) {
	state, err := work.StateAllowance(request, b.window, shortenOrCut).Encode(b.tokenizer, stateText(request.State))
	if err != nil {
		return nil, usage, err
	}
	usage.StateTokens = len(state)
	allowance := work.AllowanceOf(request)
	rowTokens := 0
	for batch := range slices.Chunk(request.Questions, questionsAtOnce) {
		batchRows, cut, err := b.questionRows(request, batch, len(state), allowance)
		if err != nil {
			return nil, usage, err
		}
		longest := slices.Max(work.Lengths(batchRows))
		prefix := state[:min(len(state), max(1, b.window-longest))]
		for _, row := range batchRows {
			row.Prefix = prefix
			rows = append(rows, row)
			rowTokens += len(row.Tokens)
		}
		for _, q := range batch {
			if cut[q.ID] || len(prefix) < len(state) {
				usage.Truncated = append(usage.Truncated, q.ID)
			}
		}
		usage.InputTokens += len(prefix)
		usage.StateTokensDropped = max(usage.StateTokensDropped, len(state)-len(prefix))
	}
	return rows, usage, work.Check(request, len(rows), usage.InputTokens+rowTokens)
}

// questionRows returns rows with no prefix yet, and the ids of the questions that lost their start.
func (b *rowBuilder) questionRows(
	request *model.Request, questions []model.Question, stateTokens int, allowance *work.Allowance,
) (rows []model.Row, cut map[string]bool, _ error) {
	cut = map[string]bool{}
	for _, q := range questions {
		for _, order := range orders.Of(q, request.Orders) {
			full, err := b.row(q, order, allowance)
			if err != nil {
				return nil, nil, err
			}
			row, err := b.fit(full, q, stateTokens, request.Overflow)
			if err != nil {
				return nil, nil, err
			}
			if len(row.Tokens) < len(full.Tokens) {
				cut[q.ID] = true
			}
			rows = append(rows, row)
		}
	}
	return rows, cut, nil
}

// row marks each option at the last token that lies wholly in its line. That is the
// one before the token with its line break, which may have taken its last characters.
func (b *rowBuilder) row(q model.Question, order []int, allowance *work.Allowance) (row model.Row, err error) {
	text, ends := questionText(q, order)
	row.Tokens, err = allowance.Encode(b.tokenizer, text)
	if err != nil {
		return row, err
	}
	breaks := 0
	for i, token := range row.Tokens {
		breaks += b.lineBreaks[token]
		if len(ends) > 0 && breaks >= ends[0] {
			row.Markers = append(row.Markers, i-1)
			ends = ends[1:]
		}
	}
	row.Type, row.Temperature = q.Type, b.temperature(q.Type)
	if len(ends) > 0 || breaks != strings.Count(text, "\n") {
		return row, errLostBreaks
	}
	return row, nil
}

// fit refuses what upstream would cut. Under the policy truncate it cuts the start of a
// long question as upstream does, and leaves the state to the caller.
func (b *rowBuilder) fit(row model.Row, q model.Question, stateTokens int, overflow model.Overflow) (model.Row, error) {
	length := len(row.Tokens)
	limit := max(1, b.window*3/4)
	lost := length - limit
	refuse := func(what string, tokens, limit int, remedy string) (model.Row, error) {
		what = fmt.Sprintf("question %.80q%s", q.ID, what)
		return row, &model.TooLongError{What: what, Tokens: tokens, Limit: limit, Remedy: remedy}
	}
	switch {
	case lost > row.Markers[0]:
		return refuse(" from the end of its first option on", length-row.Markers[0], limit,
			"send fewer or shorter options")
	case lost > 0 && overflow != model.OverflowTruncate:
		return refuse("", length, limit, shortenOrCut)
	case lost > 0:
		row.Tokens = slices.Clone(row.Tokens[lost:])
		for i := range row.Markers {
			row.Markers[i] -= lost
		}
	case stateTokens+length > b.window && overflow != model.OverflowTruncate:
		return refuse(" with the state", stateTokens+length, b.window, `shorten them, or set overflow to "truncate"`)
	}
	return row, nil
}
