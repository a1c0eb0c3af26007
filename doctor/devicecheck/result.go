package devicecheck

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"gavel/internal/machine"
	"gavel/model/device"
)

const (
	resultFormat  = 1
	selfCheckName = "self-check"
)

// The statuses of an entry.
const (
	passed    = "passed"
	failed    = "failed"
	timedOnly = "timed only"
	skipped   = "skipped"
)

// result is the file that a run writes.
type result struct {
	Format int `json:"format"`
	// Complete is false in what an interrupted or crashed run leaves.
	Complete bool      `json:"complete"`
	Started  time.Time `json:"started"`
	Version  string    `json:"gavel_version"`
	Weights  string    `json:"weights"`
	Repeats  int       `json:"repeats"`
	Hardware hardware  `json:"hardware"`
	Entries  []entry   `json:"entries"`
	Aims     []aim     `json:"aims"`
}

type hardware struct {
	Device   string   `json:"device"`
	Engine   string   `json:"engine"`
	Platform string   `json:"platform"`
	CPU      string   `json:"cpu"`
	Threads  int      `json:"threads"`
	Memory   int64    `json:"memory_bytes"`
	GPUs     []string `json:"gpus,omitempty"`
}

// entry is one shape in one precision.
type entry struct {
	Shape     string           `json:"shape"`
	Precision device.Precision `json:"precision"`
	Status    string           `json:"status"`
	Reason    string           `json:"reason,omitempty"`
	Agreement *agreement       `json:"agreement,omitempty"`
	Latency   []latency        `json:"latency,omitempty"`
}

// agreement is parity in fp32, and drift in the other precisions.
type agreement struct {
	Against     string  `json:"against"`
	LargestMove float64 `json:"largest_move"`
	MoveLimit   float64 `json:"move_limit,omitempty"`
	Questions   int     `json:"questions,omitempty"`
	Changed     int     `json:"changed_answers,omitempty"`
	// MeanTop is the reference's mean top probability. Near 1, errors would not show.
	MeanTop float64 `json:"mean_top_probability,omitempty"`
}

type latency struct {
	Cell        string    `json:"cell"`
	InputTokens int       `json:"input_tokens"`
	Median      float64   `json:"median_ms"`
	Mean        float64   `json:"mean_ms"`
	Each        []float64 `json:"each_ms"`
}

// aim is a goal for the route cell. It is no measurement, and no part of the verdict.
type aim struct {
	Hardware string `json:"hardware"`
	Shape    string `json:"shape"`
	// Precision is empty if any will do.
	Precision device.Precision `json:"precision,omitempty"`
	Route     float64          `json:"route_ms"`
	Published string           `json:"published"`
}

var aims = []aim{
	{"NVIDIA A100", "kev-9b", device.BF16, 35, "470 ms in fp32"},
	{"NVIDIA A100", "laya", "", 4, "none"},
	{"Apple M4", "laya", "", 90, "200 ms"},
}

func newResult(dev *device.Device, version string, repeats int) result {
	r := result{
		Format: resultFormat, Started: time.Now().UTC().Truncate(time.Second), Version: version,
		Repeats: repeats, Aims: aims,
		Weights: "seeded, not the released models'",
		Hardware: hardware{
			Device: dev.Name(), Engine: dev.Description(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
			CPU: machine.CPU(), Threads: runtime.GOMAXPROCS(0),
		},
	}
	r.Hardware.Memory, _ = machine.Memory()
	for _, gpu := range machine.GPUs() {
		r.Hardware.GPUs = append(r.Hardware.GPUs, gpu.Name+", "+machine.Size(gpu.Total))
	}
	return r
}

func (e entry) withOutcome(err error) entry {
	e.Status = passed
	if err != nil {
		e.Status, e.Reason = failed, oneLine(err)
	}
	return e
}

// checkReplaceable refuses a file that is not an earlier result.
func checkReplaceable(path string) error {
	text, _ := os.ReadFile(path)
	if len(text) == 0 {
		return nil
	}
	var earlier result
	if err := json.Unmarshal(text, &earlier); err != nil || earlier.Format == 0 || earlier.Weights == "" {
		return fmt.Errorf("%s exists, and is not a device check; choose another --out", path)
	}
	return nil
}

func (r *result) save(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return fmt.Errorf("cannot save the result: %w", err)
	}
	if err := os.WriteFile(path, append(text, '\n'), 0o666); err != nil {
		return fmt.Errorf("cannot save the result: %w; give --out a file that you can write", err)
	}
	return nil
}

func (r *result) count(status string) (n int) {
	for _, e := range r.Entries {
		if e.Status == status {
			n++
		}
	}
	return n
}

func (r *result) verdict() error {
	if n := r.count(failed); n > 0 {
		return fmt.Errorf("%d of %d checks failed; the lines marked failed say why", n, len(r.Entries))
	}
	if !slices.ContainsFunc(r.Entries, func(e entry) bool { return len(e.Latency) > 0 }) {
		return errors.New("every shape was skipped; make room, or give --shapes a smaller one")
	}
	return nil
}

func (e entry) outcome() string {
	text := e.Status
	if e.Reason != "" {
		text += " (" + e.Reason + ")"
	}
	if a := e.Agreement; a != nil && (e.Status == passed || a.LargestMove > 0) {
		text += fmt.Sprintf(", largest move %.1e from %s", a.LargestMove, a.Against)
	}
	return text
}

func (e entry) print(w io.Writer) {
	fmt.Fprintf(w, "  %s in %s: %s\n", e.Shape, e.Precision, e.outcome())
	for _, l := range e.Latency {
		fmt.Fprintf(w, "    %-5s %5d tokens   median %8.1f ms   mean %8.1f ms\n",
			l.Cell, l.InputTokens, l.Median, l.Mean)
	}
}

func (r *result) printSummary(w io.Writer, path string) {
	fmt.Fprintf(w, "  %d passed, %d failed, %d timed only, %d skipped",
		r.count(passed), r.count(failed), r.count(timedOnly), r.count(skipped))
	if path != os.DevNull {
		fmt.Fprintf(w, "; written to %s", path)
	}
	fmt.Fprintln(w)
}
