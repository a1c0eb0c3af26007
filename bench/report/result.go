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

	attempts []record.Attempt
	// uncounted are those warm-ups and failures.
	uncounted []record.Attempt
	terms     terms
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

func isValid(a record.Attempt) bool { return a.Outcome == record.Valid }

func isLabelled(a record.Attempt) bool {
	_, labelled := a.Tally()
	return labelled > 0
}

func isHard(a record.Attempt) bool { return a.Hard }

func byItem(attempts []record.Attempt) map[string][]record.Attempt {
	items := map[string][]record.Attempt{}
	for _, a := range attempts {
		items[a.Item] = append(items[a.Item], a)
	}
	return items
}

// inOrder sorts attempts by their item, numbers in their order, and then by their repeat.
func inOrder(attempts []record.Attempt) []record.Attempt {
	return slices.SortedFunc(slices.Values(attempts), func(a, b record.Attempt) int {
		return cmp.Or(len(a.Item)-len(b.Item), cmp.Compare(a.Item, b.Item), a.Repeat-b.Repeat)
	})
}

func (r *result) measure(w record.Workload) {
	outcomes := map[record.Outcome]int{}
	for _, a := range r.attempts {
		outcomes[a.Outcome]++
	}
	r.Attempts = len(r.attempts)
	r.Valid = outcomes[record.Valid]
	r.ServiceErrors = outcomes[record.ServiceError]
	r.RateLimited = outcomes[record.RateLimited]
	r.BadFormat = outcomes[record.BadFormat]

	valid := where(r.attempts, isValid)
	r.Models = modelsOf(valid)
	r.measureTime(valid)
	r.measureUsage(valid)
	r.measureGuard(valid)
	r.measureFallback(valid)
	r.measureRepeats()

	labelled := where(r.attempts, isLabelled)
	r.Unlabelled = len(byItem(r.attempts)) - len(byItem(labelled))
	r.metrics = newMetrics(w, decisionsOf(r.attempts), w.Options)
	r.Hard = accuracyOf(decisionsOf(where(r.attempts, isHard)))
	if slices.ContainsFunc(labelled, func(a record.Attempt) bool { return len(a.Decisions) > 1 }) {
		r.AllRight = accuracyBy(labelled, func(a record.Attempt) bool {
			right, of := a.Tally()
			return right == of
		})
	}
	if w.IsAgent() {
		r.agentFigures = newAgentFigures(r.attempts, r.Price)
	}
	if w.IsAgent() && r.Hard != nil {
		r.OnHard = newAgentFigures(where(r.attempts, isHard), r.Price)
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
		models = appendNew(models, a.Model)
	}
	return models
}

// appendNew leaves out a name that is empty, or already listed.
func appendNew(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// measureGuard takes a guarded server's silence to mean that it ran no row again.
func (r *result) measureGuard(valid []record.Attempt) {
	var rows, rechecked float64
	for _, a := range valid {
		rows += cmp.Or(orZero(a.Rows), float64(len(a.Answers)))
		rechecked += orZero(a.Rechecked)
	}
	if rows > 0 && (r.guarded || rechecked > 0) {
		r.Rechecked = new(rechecked / rows)
	}
}

func (r *result) measureFallback(valid []record.Attempt) {
	var use fallbackUse
	var questions, sent, requests int
	for _, a := range valid {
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
		use.Questions, use.Requests = ratio(sent, questions), ratio(requests, len(valid))
		r.Fallback = &use
	}
}

func (r *result) measureTime(valid []record.Attempt) {
	var client, server, overhead []float64
	for _, a := range valid {
		client = append(client, a.ClientMS)
		if a.ServerMS != nil {
			server = append(server, *a.ServerMS)
			overhead = append(overhead, a.ClientMS-*a.ServerMS)
			r.Clock = a.Clock
		}
	}
	r.Client, r.Server, r.Overhead = stats.NewSpread(client), stats.NewSpread(server), stats.NewSpread(overhead)
	r.timed = len(server)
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

func ratio(part, whole int) float64 { return float64(part) / float64(whole) }

func orZero[T any](pointer *T) (value T) {
	if pointer == nil {
		return value
	}
	return *pointer
}

func where[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}
