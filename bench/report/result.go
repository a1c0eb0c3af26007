package report

import (
	"cmp"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/stats"
	"gavel/target/cost"
)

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

	// marks count each labelled question, and Questions split them where a row has several.
	marks
	Questions []*questionResult `json:"questions,omitempty"`
	// Hard is the accuracy on the items that are tagged so.
	Hard         *accuracy      `json:"hard_accuracy,omitempty"`
	VersusRandom *optionsEffect `json:"versus_random_options,omitempty"`
	// agentFigures is nil unless an agent made attempts.
	*agentFigures
	// Changed counts the items whose valid answers differ between repeats.
	Changed *int `json:"changed_between_repeats"`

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
	// monthly is the number of requests to bill, or 0.
	monthly float64
	// recordedAs is the target's name in its own run.
	recordedAs string
	router     *router
}

// item gathers the attempts at one.
type item struct {
	// right counts answers, of which an attempt may have several.
	attempts, right int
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
	r.marks = newMarks(w, decisionsOf(r.attempts), w.Options)
	hard := decisionsOf(where(r.attempts, func(a record.Attempt) bool { return a.Hard }))
	r.Hard = accuracyOf(where(hard, func(d decision) bool { return d.Label != nil }))
	if w.IsAgent() && r.Attempts > 0 {
		r.measureAgent()
	}
}

func byItem(attempts []record.Attempt) map[string]item {
	items := map[string]item{}
	for _, a := range attempts {
		it := items[a.Item]
		right, _ := a.Tally()
		it.attempts, it.right = it.attempts+1, it.right+right
		if a.Outcome == record.Valid {
			it.answers = append(it.answers, a.Answers)
		}
		items[a.Item] = it
	}
	return items
}

func (r *result) measureChanges() {
	for _, q := range byItem(r.attempts) {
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
