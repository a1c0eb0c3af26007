package clef

import (
	"fmt"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/internal/orders"
	"gavel/model/internal/work"
	"gavel/tokenize"
)

// window is upstream's limit on a row.
const window = 16384

const (
	shortenOrCut   = `shorten the state, or set overflow to "truncate"`
	fewerQuestions = "Clef reads all questions in one row, so send fewer or shorter ones"
)

// rowBuilder lays out a request as one row, whose prefix ends with the state.
type rowBuilder struct{ tokenizer tokenize.Tokenizer }

// rows returns one row, and a further one for each further order of options. Its usage
// counts the prefix only.
func (b rowBuilder) rows(request *model.Request) (rows []model.Row, usage model.Usage, err error) {
	optionOrders := make([][][]int, len(request.Questions))
	count := 0
	for i, q := range request.Questions {
		optionOrders[i] = ordersOf(q, request.Orders)
		count = max(count, len(optionOrders[i]))
	}
	for round := range count {
		row, err := b.schema(asShown(request), optionOrders, round)
		if err != nil {
			return nil, usage, err
		}
		rows = append(rows, row)
	}

	// Another order has the same pieces, so all rows are of one length.
	length := len(rows[0].Tokens)
	prefix, usage, err := b.prefix(request, length)
	if err != nil {
		return nil, usage, err
	}
	for i := range rows {
		rows[i].Prefix = prefix
	}
	return rows, usage, work.Check(request, count, len(prefix)+count*length)
}

// asShown returns the questions under the ids that the model is to read.
func asShown(request *model.Request) []model.Question {
	questions := slices.Clone(request.Questions)
	if request.HideIDs {
		for i := range questions {
			questions[i].ID = fmt.Sprint("q", i+1)
		}
	}
	return questions
}

// ordersOf starts from the order that Clef was trained on, unless the question has its own.
func ordersOf(q model.Question, wanted int) [][]int {
	switch {
	case q.OptionOrder != nil:
	case q.Type == model.Noul:
		q.OptionOrder = []int{1, 0}
	case q.Type == model.Choice:
		q.OptionOrder = orders.Of(q, 1)[0]
		byLabel := func(a, b int) int { return strings.Compare(q.Options[a].Label, q.Options[b].Label) }
		slices.SortFunc(q.OptionOrder, byLabel)
	}
	return orders.Of(q, wanted)
}

// schema returns all of a row that follows the state. A question whose orders have run
// out begins them again.
func (b rowBuilder) schema(questions []model.Question, optionOrders [][][]int, round int) (row model.Row, err error) {
	allowance := &work.Allowance{Refusal: questionsTooLong}
	add := func(text string) model.Span {
		start := len(row.Tokens)
		if err == nil {
			var ids []int32
			ids, err = allowance.Encode(b.tokenizer, text)
			row.Tokens = append(row.Tokens, ids...)
		}
		return model.Span{Start: start, End: len(row.Tokens)}
	}

	add(schemaStart)
	for i, q := range questions {
		add(fieldStart(i, q))
		field := model.RowQuestion{Type: q.Type, Instructions: add(instructionsText(q))}
		add(optionsStart)
		for slot, option := range optionOrders[i][round%len(optionOrders[i])] {
			add(optionStart(slot))
			span := add(optionText(q, option))
			add(optionEnd)
			field.Options = append(field.Options, span)
			row.Markers = append(row.Markers, span.End-1)
		}
		add(fieldEnd)
		row.Questions = append(row.Questions, field)
	}
	add(closing)
	return row, err
}

var questionsTooLong = model.TooLongError{What: "the questions", Limit: window, Remedy: fewerQuestions}

// prefix returns the opening and the state, in the room that the schema leaves. Under the
// policy truncate the state loses its end, as it does upstream. Questions are never cut.
func (b rowBuilder) prefix(request *model.Request, schemaTokens int) (_ []int32, usage model.Usage, _ error) {
	prefix, err := b.tokenizer.Encode(opening)
	if err != nil {
		return nil, usage, err
	}
	room := window - len(prefix) - schemaTokens
	if room < 0 {
		refusal := questionsTooLong
		refusal.Tokens = window - room
		return nil, usage, &refusal
	}

	allowance := work.StateAllowance(request, window, shortenOrCut)
	allowance.Refusal.What = "the state with the questions"
	allowance.Used = window - room
	state, err := allowance.Encode(b.tokenizer, render(request.State))
	if err != nil {
		return nil, usage, err
	}
	kept := min(len(state), room)
	if kept < len(state) {
		if request.Overflow != model.OverflowTruncate {
			refusal := allowance.Refusal
			refusal.Tokens = allowance.Used
			return nil, usage, &refusal
		}
		for _, q := range request.Questions {
			usage.Truncated = append(usage.Truncated, q.ID)
		}
	}
	usage.InputTokens = len(prefix) + kept
	usage.StateTokens = len(state)
	usage.StateTokensDropped = len(state) - kept
	return append(prefix, state[:kept]...), usage, nil
}

// answers reads a question from as many rows as it has orders. A score and a noul have one,
// so averaging the choices over orders leaves their answers as they were.
func answers(request *model.Request, _ []model.Row, outputs []model.Output) ([]model.Answer, error) {
	all := make([]model.Answer, len(request.Questions))
	first := 0
	for i, q := range request.Questions {
		var inEachOrder []model.Answer
		for round, order := range ordersOf(q, request.Orders) {
			q.OptionOrder = order
			answer, err := model.NewAnswer(q, outputs[round].Logits[first:][:len(order)], 1)
			if err != nil {
				return nil, err
			}
			inEachOrder = append(inEachOrder, answer)
		}
		all[i] = orders.Mean(inEachOrder, request.Orders)
		first += len(q.Options)
	}
	return all, nil
}
