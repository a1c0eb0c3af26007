package report

import (
	"cmp"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/stats"
	"gavel/target/cost"
	"gavel/target/endpoint"
)

type attempt = *record.Attempt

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
	// Unlabelled counts the items that were asked and have no label at all.
	Unlabelled int `json:"unlabelled_rows"`

	// metrics count each labelled question, and Questions split them where a row has several.
	metrics
	Questions []*questionResult `json:"questions,omitempty"`
	// AllRight counts the attempts that got every labelled question of their row right.
	AllRight *accuracy `json:"rows_all_right,omitempty"`
	// Hard is the accuracy on the items that are tagged so.
	Hard *accuracy `json:"hard_accuracy,omitempty"`

	VersusRandom            *optionsEffect `json:"versus_random_options,omitempty"`
	NamesVersusDescriptions *optionsEffect `json:"names_versus_descriptions,omitempty"`
	BothVersusDescriptions  *optionsEffect `json:"both_versus_descriptions,omitempty"`
	// agentFigures is nil unless an agent made attempts.
	*agentFigures
	// Changed counts the items whose valid answers differ between repeats, and Changes lists those answers.
	Changed *int     `json:"changed_between_repeats"`
	Changes []change `json:"changes,omitempty"`
	Repeats []repeat `json:"repeats,omitempty"`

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
	// Rechecked is the share of the rows that were run again, in results from servers that had a guard.
	Rechecked *float64 `json:"rechecked"`
	// Fallback is nil unless the server sent questions on.
	Fallback *fallbackUse `json:"fallback,omitempty"`

	Drift  *drift     `json:"drift,omitempty"`
	Versus *versus    `json:"versus_first"`
	Price  cost.Price `json:"price"`
	Cost   *charges   `json:"cost"`
	// Total is what the attempts cost: at an API with the warm-ups and the failures
	// that were asked again, and on a machine for the time that it worked.
	Total *float64 `json:"total_dollars"`

	section *section
	// entry is the target in its own run.
	entry record.Target
	// label names it in tables, and class gives it its colour in charts.
	label, class string
	// valid are a part of the attempts. uncounted are those warm-ups and failures.
	attempts, valid, uncounted []attempt
}

// fallbackUse is what a server sent on to its fallback, whether or not that answered.
type fallbackUse struct {
	// Questions is their share, and Requests the share of the valid replies with such a question.
	Questions float64 `json:"questions_sent_on"`
	Requests  float64 `json:"requests_sent_on"`
	// AnsweredBy has the fallback's names, if the server gave them.
	AnsweredBy []string `json:"answered_by"`
	// Failed counts the questions that it says its fallback did not answer.
	Failed int `json:"failed"`
}

func hasAccuracy(r *result) bool    { return r.Accuracy != nil }
func hasAnswered(r *result) bool    { return r.Answered != nil }
func hasCalibration(r *result) bool { return r.Calibration != nil }
func hasTimes(r *result) bool       { return r.Client != nil }
func hasCost(r *result) bool        { return r.Cost != nil }
func hasFallback(r *result) bool    { return r.Fallback != nil }
func hasDrift(r *result) bool       { return r.Drift != nil }
func isAgent(r *result) bool        { return r.agentFigures != nil }
func isMachine(r *result) bool      { return r.Cost != nil && r.Cost.isMachine() }

func targetsOf(results []*result) []string {
	return each(results, func(r *result) string { return r.Target })
}

func isLabelled(a attempt) bool {
	_, labelled := a.Tally()
	return labelled > 0
}

func byItem(attempts []attempt) [][]attempt {
	return groupBy(attempts, func(a attempt) string { return a.Item })
}

// firstByItem leaves out repeats, which are no new rows.
func firstByItem(attempts []attempt) map[string]attempt {
	first := map[string]attempt{}
	for _, a := range slices.Backward(inOrder(attempts)) {
		first[a.Item] = a
	}
	return first
}

// inOrder sorts attempts by their item, numbers in their order, and then by their repeat.
func inOrder(attempts []attempt) []attempt {
	return slices.SortedFunc(slices.Values(attempts), func(a, b attempt) int {
		return cmp.Or(len(a.Item)-len(b.Item), cmp.Compare(a.Item, b.Item), a.Repeat-b.Repeat)
	})
}

func (r *result) measure(w record.Workload) {
	outcomes := map[endpoint.Outcome]int{}
	for _, a := range r.attempts {
		outcomes[a.Outcome]++
	}
	r.valid = where(r.attempts, attempt.IsValid)
	r.Attempts, r.Valid = len(r.attempts), len(r.valid)
	r.ServiceErrors = outcomes[endpoint.ServiceError]
	r.RateLimited = outcomes[endpoint.RateLimited]
	r.BadFormat = outcomes[endpoint.BadFormat]
	r.measureTime()
	r.measureUsage()
	r.measureFallback()
	r.measureRepeats()

	labelled := where(r.attempts, isLabelled)
	hard := where(r.attempts, func(a attempt) bool { return a.Hard })
	r.Unlabelled = len(byItem(r.attempts)) - len(byItem(labelled))
	r.metrics = newMetrics(w, decisionsOf(r.attempts), w.Options)
	r.Hard = accuracyOf(decisionsOf(hard))
	if slices.ContainsFunc(labelled, func(a attempt) bool { return len(a.Decisions) > 1 }) {
		r.AllRight = accuracyBy(labelled, func(a attempt) bool {
			right, of := a.Tally()
			return right == of
		})
	}
	if w.IsAgent() && r.Attempts > 0 {
		r.agentFigures = newAgentFigures(r.attempts, r.Price)
	}
	if w.IsAgent() && len(hard) > 0 {
		r.OnHard = newAgentFigures(hard, r.Price)
	}
}

func (r *result) measureUsage() {
	var tokens []float64
	var rows, rechecked float64
	for _, a := range r.valid {
		r.Models = appendNew(r.Models, a.Model)
		if a.InputTokens != nil {
			tokens = append(tokens, *a.InputTokens)
		}
		if a.Cut != nil {
			tally(&r.Cut, *a.Cut)
		}
		if a.Cached {
			r.Cached++
		}
		if a.Resident > orZero(r.Resident) {
			r.Resident = new(a.Resident)
		}
		rows += cmp.Or(orZero(a.Rows), float64(len(a.Answers)))
		rechecked += orZero(a.Rechecked)
	}
	if spread := stats.NewSpread(tokens); spread != nil {
		r.InputTokens = &spread.Mean
	}
	// A guarded server's silence means that it ran no row again.
	isGuarded := !slices.Contains([]string{"", "off", "none"}, r.entry.Server["guard"])
	if rows > 0 && (isGuarded || rechecked > 0) {
		r.Rechecked = new(rechecked / rows)
	}
}

func (r *result) measureFallback() {
	var use fallbackUse
	var questions, sent, requests int
	for _, a := range r.valid {
		questions += len(a.Answers)
		sent += a.SentOn
		requests += min(a.SentOn, 1)
		for _, note := range a.Notes {
			use.AnsweredBy = appendNew(use.AnsweredBy, note.AnsweredBy)
			if note.FallbackError != "" {
				use.Failed++
			}
		}
	}
	if sent > 0 {
		use.Questions, use.Requests = ratio(sent, questions), ratio(requests, r.Valid)
		r.Fallback = &use
	}
}

func isTimed(a attempt) bool     { return a.ServerMS != nil }
func clientMS(a attempt) float64 { return a.ClientMS }

func (r *result) measureTime() {
	timed := where(r.valid, isTimed)
	r.Client = stats.NewSpread(each(r.valid, clientMS))
	r.Server = stats.NewSpread(each(timed, func(a attempt) float64 { return *a.ServerMS }))
	r.Overhead = stats.NewSpread(each(timed, func(a attempt) float64 { return a.ClientMS - *a.ServerMS }))
	if len(timed) > 0 {
		r.Clock = timed[len(timed)-1].Clock
	}
	if ms := r.busyMS(); ms > 0 {
		r.Throughput = new(float64(r.Valid) * 1000 / ms)
	}
}

// busyMS is the time in which the target had a request in flight, or was waiting
// for the next arrival. Other targets' turns and pauses of the run are left out.
func (r *result) busyMS() (total float64) {
	for _, pass := range groupBy(r.attempts, func(a attempt) [2]int { return [2]int{a.Sitting, a.Repeat} }) {
		slices.SortFunc(pass, func(a, b attempt) int { return cmp.Compare(a.StartMS, b.StartMS) })
		covered := pass[0].StartMS
		for _, a := range pass {
			end := a.StartMS + a.ClientMS
			if r.Load.Rate > 0 {
				end = max(end, a.StartMS+1000/r.Load.Rate)
			}
			total += max(0, end-max(covered, a.StartMS))
			covered = max(covered, end)
		}
	}
	return total
}
