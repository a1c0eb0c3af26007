package serve

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"gavel/internal/jsonshape"
	"gavel/model"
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
	// ReplyBytes bounds a reply, by the most that its request could make of it. By default
	// it is 8 MiB, and grows with Questions and TextBytes.
	ReplyBytes int
	// RequestMemory is the bytes that all connections and requests share. By default it
	// is 256 MiB, and grows with the limits above.
	RequestMemory int64
	// QueueTokens bounds the work that waits for one device. By default work is
	// admitted by its expected wait.
	QueueTokens int
	// HeaderTime is how long the headers may take to arrive, and ReadTime the
	// headers and the body together. They apply under [Server.Serve].
	HeaderTime, ReadTime time.Duration
	// DrainTime is how long [Server.Serve] goes on after its context has ended.
	DrainTime time.Duration
}

// DefaultLimits returns the limits of a Config that sets none.
func DefaultLimits() Limits {
	return Limits{
		BodyBytes: 4 << 20, Depth: 64, Questions: 1024, TextBytes: 1 << 20, RequestTokens: 128 << 10,
		HeaderTime: 10 * time.Second, ReadTime: time.Minute, DrainTime: 25 * time.Second,
	}
}

func (l Limits) withDefaults() (Limits, error) {
	d := DefaultLimits()
	least := min(l.BodyBytes, l.Depth, l.Questions, l.TextBytes, l.RowTokens, l.RequestTokens, l.ReplyBytes)
	if min(least, l.QueueTokens) < 0 || l.RequestMemory < 0 || min(l.HeaderTime, l.ReadTime, l.DrainTime) < 0 {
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
	l.DrainTime = cmp.Or(l.DrainTime, d.DrainTime)

	// Whoever raises a limit must be able to send a request of that size.
	scale := max(1, ratio(l.Questions, d.Questions), ratio(l.TextBytes, d.TextBytes))
	l.ReplyBytes = cmp.Or(l.ReplyBytes, scaled(defaultReplyBytes, scale))
	scale = max(scale, ratio(l.BodyBytes, d.BodyBytes), ratio(l.RequestTokens, d.RequestTokens))
	scale = max(scale, ratio(l.ReplyBytes, defaultReplyBytes))
	l.RequestMemory = cmp.Or(l.RequestMemory, int64(scaled(defaultRequestMemory, scale)))
	if l.RequestMemory < leastRequestMemory {
		return l, fmt.Errorf("the memory for requests is %d bytes; give it at least %d",
			l.RequestMemory, leastRequestMemory)
	}
	return l, nil
}

const (
	defaultReplyBytes    = 8 << 20
	defaultRequestMemory = 256 << 20
	leastRequestMemory   = 2 << 20
)

func ratio(a, b int) float64 { return float64(a) / float64(b) }

// scaled stays far from overflow, even for a limit that is meant as none.
func scaled(bytes int, scale float64) int { return int(min(float64(bytes)*scale, 1<<50)) }

// Entries is the most items and fields that a request's arrays and objects may hold together.
func (l Limits) Entries() int { return max(l.TextBytes, DefaultLimits().TextBytes) / 8 }

// checkShape scans JSON text for too much nesting and for too many entries,
// which parse to many times their size. It leaves other faults to the parser.
func (l Limits) checkShape(body []byte) (int, error) {
	entries, depth := jsonshape.Count(body)
	if depth > l.Depth {
		return 0, plainRefusal(http.StatusBadRequest, "too_deep",
			"arrays and objects are nested more than %d deep; flatten them", l.Depth)
	}
	if entries > l.Entries() {
		return 0, tooMuchText("the request's arrays and objects hold %d entries, and the limit is %d",
			entries, l.Entries())
	}
	return entries, nil
}

func (l Limits) checkQuestions(count int) error {
	if count > l.Questions {
		return plainRefusal(http.StatusBadRequest, "too_many_questions",
			"the request asks for %d answers, and the limit is %d; split it, or raise --max-questions",
			count, l.Questions)
	}
	return nil
}

// checkCall applies the limits that need no tokenizer, and reserves the memory to tokenize and answer a call.
func (s *Server) checkCall(ctx context.Context, l *lease, c call) error {
	size, err := s.config.Limits.checkInput(c)
	if err != nil {
		return err
	}
	kept := len(c.requests)*perState + size.rows*perRow + (size.text+size.reply)*perTextByte
	return l.prepare(ctx, kept, size.text*perTokenizedByte)
}

func (l Limits) checkInput(c call) (size inputSize, _ error) {
	questions := 0
	for _, request := range c.requests {
		questions += len(request.Questions)
	}
	if err := l.checkQuestions(questions); err != nil {
		return size, err
	}
	for _, request := range c.requests {
		size.add(request, max(1, c.replyScale))
		if size.text > l.TextBytes {
			return size, tooMuchText("the state and questions hold at least %d bytes of text, and the limit is %d",
				size.text, l.TextBytes)
		}
		if size.reply > l.ReplyBytes {
			return size, plainRefusal(http.StatusBadRequest, "reply_too_large",
				"the reply could take %d bytes or more, and the limit is %d; "+
					"use shorter ids and labels, split the request, or raise --max-reply-bytes",
				size.reply, l.ReplyBytes)
		}
	}
	return size, nil
}

// tooMuchText has the type by which Jev's clients know input that is too long.
func tooMuchText(format string, count, limit int) error {
	message := fmt.Sprintf(format, count, limit) + "; send less, or raise --max-text-bytes"
	return typedRefusal(http.StatusBadRequest, "max_tokens_exceeded", message)
}

// checkRow takes the length of a row with its prefix.
func (l Limits) checkRow(tokens int) error {
	if l.RowTokens == 0 || tokens <= l.RowTokens {
		return nil
	}
	return &model.TooLongError{
		What: "a question with the state", Tokens: tokens, Limit: l.RowTokens,
		Remedy: "shorten the input, lower max_len, or raise --max-row-tokens",
	}
}

// checkTokens takes a request's tokens so far.
func (l Limits) checkTokens(tokens int) error {
	if tokens <= l.RequestTokens {
		return nil
	}
	return &model.TooLongError{
		What: "the work of this request", Tokens: tokens, Limit: l.RequestTokens,
		Remedy: "split the request, or raise --max-request-tokens",
	}
}
