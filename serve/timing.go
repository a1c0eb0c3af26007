package serve

import (
	"strconv"
	"time"

	"gavel/model"
)

// Timing says where a request's time went.
type Timing struct {
	// Queue is the wait for the device.
	Queue time.Duration
	// Tokenize is the model's work off the device: rows from the request, and
	// answers from the logits.
	Tokenize time.Duration
	// Inference ends when the device has finished.
	Inference time.Duration
	// Fallback is the wait for [Config.Fallback], and 0 if it was not asked.
	Fallback time.Duration
	// Total adds, over HTTP, reading and parsing the body.
	Total time.Duration
}

// finish sets the total, and counts as tokenizing whatever no other stage took.
func (t *Timing) finish(start time.Time) {
	t.Total = time.Since(start)
	t.Tokenize = max(0, t.Total-t.Queue-t.Inference-t.Fallback)
}

func (t Timing) header() string {
	fallback := ""
	if t.Fallback > 0 {
		fallback = ", fallback;dur=" + milliseconds(t.Fallback)
	}
	return "queue;dur=" + milliseconds(t.Queue) +
		", tokenize;dur=" + milliseconds(t.Tokenize) +
		", inference;dur=" + milliseconds(t.Inference) + fallback +
		", total;dur=" + milliseconds(t.Total)
}

func (t Timing) value() model.Value {
	var o object
	o.add("queue_ms", literal(milliseconds(t.Queue)))
	o.add("tokenize_ms", literal(milliseconds(t.Tokenize)))
	o.add("inference_ms", literal(milliseconds(t.Inference)))
	if t.Fallback > 0 {
		o.add("fallback_ms", literal(milliseconds(t.Fallback)))
	}
	o.add("total_ms", literal(milliseconds(t.Total)))
	return o.value()
}

// milliseconds rounds down, so that the stages never add up to more than the total.
func milliseconds(d time.Duration) string {
	return strconv.FormatFloat(float64(d.Microseconds())/1000, 'f', 3, 64)
}
