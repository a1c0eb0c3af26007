package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gavel/bench/cost"
	"gavel/bench/internal/record"
	"gavel/internal/stats"
)

const confusionsShown = 3

// result is one target at one load. Nil is unknown.
type result struct {
	Target string      `json:"target"`
	Load   record.Load `json:"load"`
	// Models are the names that the replies gave.
	Models []string `json:"models"`

	Planned       int `json:"planned"`
	Attempts      int `json:"attempts"`
	Valid         int `json:"valid"`
	ServiceErrors int `json:"service_errors"`
	RateLimited   int `json:"rate_limited"`
	BadFormat     int `json:"bad_format"`
	// Cut counts the inputs that the server shortened, and Cached its cache hits.
	Cut    *int `json:"cut"`
	Cached int  `json:"cached"`

	Accuracy *accuracy `json:"accuracy"`
	// Answered is the accuracy over valid replies alone.
	Answered *accuracy `json:"accuracy_answered"`
	// Changed counts the questions whose valid answers differ between repeats.
	Changed     *int               `json:"changed_between_repeats"`
	Confusions  []confusion        `json:"confusions"`
	Calibration *stats.Calibration `json:"calibration"`

	Client   *stats.Spread `json:"client_ms"`
	Server   *stats.Spread `json:"server_ms"`
	Overhead *stats.Spread `json:"overhead_ms"`
	// Clock says where the server's time was read.
	Clock string `json:"server_clock"`
	// Throughput is valid replies a second.
	Throughput  *float64 `json:"throughput"`
	InputTokens *float64 `json:"mean_input_tokens"`

	// Resident is the most memory seen after a reply, for a model that drift served.
	Resident *int64 `json:"resident_bytes"`
	// Rechecked is the share of the rows that a guard ran again.
	Rechecked *float64 `json:"rechecked"`

	Drift  *drift     `json:"drift,omitempty"`
	Versus *versus    `json:"versus_first"`
	Price  cost.Price `json:"price"`
	Cost   *charges   `json:"cost"`

	attempts []record.Attempt
	// timed counts the valid replies that gave a server time.
	timed int
	// guarded says that the server named a guard.
	guarded bool
}

type accuracy struct {
	Right int `json:"right"`
	// Of counts the attempts at questions that have a label.
	Of    int     `json:"of"`
	Share float64 `json:"share"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

type confusion struct {
	Expected string `json:"expected"`
	Answered string `json:"answered"`
	Count    int    `json:"count"`
}

// question gathers the attempts at one item.
type question struct {
	attempts, right int
	labelled        bool
	answers         [][]string
}

func (r *result) measure(w record.Workload) {
	outcomes := map[record.Outcome]int{}
	var valid []record.Attempt
	for _, a := range r.attempts {
		outcomes[a.Outcome]++
		if a.Outcome == record.Valid {
			valid = append(valid, a)
		}
	}
	r.Attempts, r.Valid = len(r.attempts), len(valid)
	r.ServiceErrors, r.RateLimited, r.BadFormat = outcomes[record.ServiceError], outcomes[record.RateLimited], outcomes[record.BadFormat]
	r.Models = modelsOf(valid)
	r.measureTime(valid)
	r.measureUsage(valid)
	r.measureChanges()
	r.measureGuard(valid)
	if slices.ContainsFunc(r.attempts, func(a record.Attempt) bool { return a.Expected != nil }) {
		r.Accuracy, r.Answered = newAccuracy(r.attempts), newAccuracy(valid)
		r.measureErrors(valid, w)
	}
}

func byQuestion(attempts []record.Attempt) map[string]question {
	questions := map[string]question{}
	for _, a := range attempts {
		q := questions[a.Item]
		q.attempts++
		q.labelled = a.Expected != nil
		if a.Right() {
			q.right++
		}
		if a.Outcome == record.Valid {
			q.answers = append(q.answers, a.Answers)
		}
		questions[a.Item] = q
	}
	return questions
}

// newAccuracy counts every attempt, and is nil if none has a label. The interval counts
// each question once, because asking it again is no new evidence about other questions.
func newAccuracy(attempts []record.Attempt) *accuracy {
	questions := byQuestion(attempts)
	maps.DeleteFunc(questions, func(_ string, q question) bool { return !q.labelled })
	if len(questions) == 0 {
		return nil
	}
	a := &accuracy{}
	for _, q := range questions {
		a.Right += q.right
		a.Of += q.attempts
	}
	a.Share = float64(a.Right) / float64(a.Of)
	a.Low, a.High = stats.Wilson(a.Share, len(questions))
	return a
}

func (a accuracy) interval() string { return fmt.Sprintf("%.1f to %s", 100*a.Low, percent(a.High)) }

func (r *result) measureChanges() {
	for _, q := range byQuestion(r.attempts) {
		if len(q.answers) > 1 {
			tally(&r.Changed, slices.ContainsFunc(q.answers, func(other []string) bool { return !slices.Equal(other, q.answers[0]) }))
		}
	}
}

// tally makes a count known, and adds one to it if hit.
func tally(count **int, hit bool) {
	if *count == nil {
		*count = new(0)
	}
	if hit {
		**count++
	}
}

func (r *result) measureErrors(valid []record.Attempt, w record.Workload) {
	counts := map[[2]string]int{}
	var forecasts []stats.Forecast
	for _, a := range valid {
		if a.Expected == nil {
			continue
		}
		if !a.Right() {
			counts[[2]string{*a.Expected, a.Answers[0]}]++
		}
		if options := a.OptionsIn(w); len(a.Probabilities) > 0 {
			forecasts = append(forecasts, stats.Forecast{
				Probabilities: a.Probabilities, Chosen: slices.Index(options, a.Answers[0]), Truth: slices.Index(options, *a.Expected),
			})
		}
	}
	for pair, count := range counts {
		r.Confusions = append(r.Confusions, confusion{pair[0], pair[1], count})
	}
	slices.SortFunc(r.Confusions, func(a, b confusion) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Expected, b.Expected), cmp.Compare(a.Answered, b.Answered))
	})
	r.Confusions = r.Confusions[:min(len(r.Confusions), confusionsShown)]
	r.Calibration = stats.Calibrate(forecasts)
}

func (r *result) measureUsage(valid []record.Attempt) {
	var tokens []float64
	for _, a := range valid {
		if a.InputTokens != nil {
			tokens = append(tokens, *a.InputTokens)
		}
		if a.Cut != nil {
			tally(&r.Cut, *a.Cut)
		}
		if a.Cached {
			r.Cached++
		}
		if a.Resident > 0 && (r.Resident == nil || a.Resident > *r.Resident) {
			r.Resident = &a.Resident
		}
	}
	if spread := stats.NewSpread(tokens); spread != nil {
		r.InputTokens = &spread.Mean
	}
}

// modelsOf lists the names that replies gave.
func modelsOf(attempts []record.Attempt) (models []string) {
	for _, a := range attempts {
		if a.Model != "" && !slices.Contains(models, a.Model) {
			models = append(models, a.Model)
		}
	}
	return models
}

// measureGuard takes a guarded server's silence to mean that it ran no row again.
func (r *result) measureGuard(valid []record.Attempt) {
	var rows, rechecked float64
	for _, a := range valid {
		count, _ := deref(a.Rechecked)
		computed, _ := deref(a.Rows)
		rows, rechecked = rows+cmp.Or(computed, float64(len(a.Answers))), rechecked+count
	}
	if rows > 0 && (r.guarded || rechecked > 0) {
		r.Rechecked = new(rechecked / rows)
	}
}

func (r *result) measureTime(valid []record.Attempt) {
	var client, server, overhead []float64
	for _, a := range valid {
		client = append(client, a.ClientMS)
		if a.ServerMS != nil {
			server, overhead = append(server, *a.ServerMS), append(overhead, a.ClientMS-*a.ServerMS)
			r.Clock = a.Clock
		}
	}
	r.Client, r.Server, r.Overhead, r.timed = stats.NewSpread(client), stats.NewSpread(server), stats.NewSpread(overhead), len(server)
	if ms := r.busyMS(); ms > 0 {
		r.Throughput = new(float64(r.Valid) * 1000 / ms)
	}
}

// busyMS is the time in which the target had a request in flight, or was waiting
// for the next arrival. Other targets' turns and pauses of the run are left out.
func (r *result) busyMS() (total float64) {
	attempts := slices.SortedFunc(slices.Values(r.attempts), func(a, b record.Attempt) int {
		return cmp.Or(a.Sitting-b.Sitting, a.Repeat-b.Repeat, cmp.Compare(a.StartMS, b.StartMS))
	})
	var covered float64
	for i, a := range attempts {
		if i == 0 || a.Sitting != attempts[i-1].Sitting || a.Repeat != attempts[i-1].Repeat {
			covered = a.StartMS
		}
		end := a.StartMS + a.ClientMS
		if r.Load.Rate > 0 {
			end = max(end, a.StartMS+1000/r.Load.Rate)
		}
		total += max(0, end-max(covered, a.StartMS))
		covered = max(covered, end)
	}
	return total
}
