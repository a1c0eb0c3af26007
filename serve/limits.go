package serve

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"gavel/model"
	"gavel/serve/internal/queue"
)

// Limits bound what one request may cost. A field that is 0 takes its value
// from [DefaultLimits].
type Limits struct {
	// BodyBytes applies both before and after decompression.
	BodyBytes int
	// Depth is how many arrays and objects may lie inside each other, at most 64.
	Depth int
	// Questions counts a batch's questions once for each state.
	Questions int
	// TextBytes bounds the text that is handed to the tokenizer.
	TextBytes int
	// RowTokens bounds one row with its prefix. By default only the model does.
	RowTokens int
	// RequestTokens bounds the sum of all rows, over windows, rounds and orders.
	RequestTokens int
	// QueueTokens bounds the work that waits for one device. By default it
	// follows the device's measured speed.
	QueueTokens int
	// HeaderTime is how long the headers may take to arrive, and ReadTime the
	// headers and the body together. They apply under [Server.Serve].
	HeaderTime, ReadTime time.Duration
}

// DefaultLimits returns the limits of a Config that sets none.
func DefaultLimits() Limits {
	return Limits{
		BodyBytes: 4 << 20, Depth: 64, Questions: 1024, TextBytes: 1 << 20, RequestTokens: 128 << 10,
		HeaderTime: 10 * time.Second, ReadTime: time.Minute,
	}
}

func (l Limits) withDefaults() (Limits, error) {
	d := DefaultLimits()
	if min(l.BodyBytes, l.Depth, l.Questions, l.TextBytes, l.RowTokens, l.RequestTokens, l.QueueTokens) < 0 || min(l.HeaderTime, l.ReadTime) < 0 {
		return l, fmt.Errorf("a limit is negative in %+v; use 0 for its default", l)
	}
	if l.Depth > d.Depth {
		return l, fmt.Errorf("the limit on nesting is %d; it can be at most %d", l.Depth, d.Depth)
	}
	l.BodyBytes = cmp.Or(l.BodyBytes, d.BodyBytes)
	l.Depth = cmp.Or(l.Depth, d.Depth)
	l.Questions = cmp.Or(l.Questions, d.Questions)
	l.TextBytes = cmp.Or(l.TextBytes, d.TextBytes)
	l.RequestTokens = cmp.Or(l.RequestTokens, d.RequestTokens)
	l.HeaderTime = cmp.Or(l.HeaderTime, d.HeaderTime)
	l.ReadTime = cmp.Or(l.ReadTime, d.ReadTime)
	return l, nil
}

// checkShape scans JSON text for too much nesting and for too many entries,
// which parse to many times their size. It leaves other faults to the parser.
func (l Limits) checkShape(body []byte) error {
	mostEntries := max(l.TextBytes, DefaultLimits().TextBytes) / 8
	depth, entries, inString := 0, 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == ',':
			entries++
		case c == '[' || c == '{':
			entries++
			if depth++; depth > l.Depth {
				return plainRefusal(http.StatusBadRequest, "too_deep", "arrays and objects are nested more than %d deep; flatten them", l.Depth)
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	if entries > mostEntries {
		return tooMuchText("the request's arrays and objects hold %d entries, and the limit is %d", entries, mostEntries)
	}
	return nil
}

func (l Limits) checkQuestions(count int) error {
	if count > l.Questions {
		return plainRefusal(http.StatusBadRequest, "too_many_questions",
			"the request asks for %d answers, and the limit is %d; split it, or raise --max-questions", count, l.Questions)
	}
	return nil
}

// checkInput applies the limits that need no tokenizer.
func (l Limits) checkInput(requests []*model.Request) error {
	questions, size := 0, 0
	for _, request := range requests {
		questions += len(request.Questions)
	}
	if err := l.checkQuestions(questions); err != nil {
		return err
	}
	for _, request := range requests {
		if size += requestBytes(request); size > l.TextBytes {
			return tooMuchText("the state and questions hold at least %d bytes of text, and the limit is %d", size, l.TextBytes)
		}
	}
	return nil
}

// tooMuchText has the type by which Jev's clients know input that is too long.
func tooMuchText(format string, count, limit int) error {
	return typedRefusal(http.StatusBadRequest, "max_tokens_exceeded", fmt.Sprintf(format, count, limit)+"; send less, or raise --max-text-bytes")
}

func requestBytes(request *model.Request) int {
	size := valueBytes(request.State, 0)
	for _, q := range request.Questions {
		size += valueBytes(q.Instructions, 0)
		for _, option := range q.Options {
			size += len(option.Label) + valueBytes(option.Description, 0)
		}
		for _, label := range q.NoulLabels {
			size += len(label)
		}
	}
	return size
}

// valueBytes counts two bytes a level for each entry, because a family may indent them.
func valueBytes(v model.Value, depth int) int {
	size := len(v.Text) + 2*depth
	for _, item := range v.Items {
		size += valueBytes(item, depth+1)
	}
	for _, field := range v.Fields {
		size += len(field.Key) + valueBytes(field.Value, depth+1)
	}
	return size
}

// checkWork refuses rows that are too long, or that with the tokens already
// spent are too many. It returns the new sum.
func (l Limits) checkWork(rows []model.Row, spent int) (int, error) {
	for i, row := range rows {
		if tokens := len(row.Prefix) + len(row.Tokens); l.RowTokens > 0 && tokens > l.RowTokens {
			return spent, &model.TooLongError{
				What: "a question with the state", Tokens: tokens, Limit: l.RowTokens,
				Remedy: "shorten the input, lower max_len, or raise --max-row-tokens",
			}
		}
		spent += len(row.Tokens)
		if !queue.Continues(rows, i) {
			spent += len(row.Prefix)
		}
	}
	if spent > l.RequestTokens {
		return spent, &model.TooLongError{
			What: "the work of this request", Tokens: spent, Limit: l.RequestTokens,
			Remedy: "split the request, or raise --max-request-tokens",
		}
	}
	return spent, nil
}
