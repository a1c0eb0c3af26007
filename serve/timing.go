package serve

import (
	"strconv"
	"strings"
	"time"

	"gavel/model"
	"gavel/model/tree"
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

// eachStage leaves out a fallback that was not asked.
func (t Timing) eachStage(visit func(name string, took time.Duration)) {
	visit("queue", t.Queue)
	visit("tokenize", t.Tokenize)
	visit("inference", t.Inference)
	if t.Fallback > 0 {
		visit("fallback", t.Fallback)
	}
	visit("total", t.Total)
}

func (t Timing) header() string {
	var stages []string
	t.eachStage(func(name string, took time.Duration) { stages = append(stages, name+";dur="+milliseconds(took)) })
	return strings.Join(stages, ", ")
}

func (t Timing) value() model.Value {
	o := tree.Of()
	t.eachStage(func(name string, took time.Duration) { tree.Add(&o, name+"_ms", tree.Number(milliseconds(took))) })
	return o
}

// milliseconds rounds down, so that the stages never add up to more than the total.
func milliseconds(d time.Duration) string {
	return strconv.FormatFloat(float64(d.Microseconds())/1000, 'f', 3, 64)
}
