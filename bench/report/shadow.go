package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"gavel/bench/internal/record"
	"gavel/dataset"
	"gavel/internal/stats"
	"gavel/model/tree"
	"gavel/target/cost"
)

// localName stands for the shadow model in [Options.Prices].
const localName = "local"

// What is kept of a log is bounded, so that any length is read in the same memory.
const (
	mostConfusions     = 10_000
	disagreementsShown = 20
)

// logSummary is the report on a server's logs. Under a shadow, each reply is the fallback's,
// and the line has the local model's too. If any line is of that kind, the others are only counted.
type logSummary struct {
	Format  string   `json:"format"`
	Version int      `json:"version"`
	Files   []string `json:"files"`
	record.CallLog
	Bill logBill `json:"log_bill"`
	// Compared counts the calls that the local model was given too, and Refused those of them that it did not answer.
	// Unshadowed counts those of a server with no shadow.
	Refused     int        `json:"refused_calls"`
	Compared    int        `json:"compared_calls"`
	Unshadowed  int        `json:"calls_with_no_shadow"`
	LocalModels []string   `json:"local_models"`
	LocalPrice  cost.Price `json:"local_price"`
	// LocalMS is the local model's mean time for a call.
	LocalMS *float64 `json:"local_ms"`

	All       *questionTally   `json:"all_questions"`
	Questions []*questionTally `json:"questions"`
	// Surest are the disagreements of which the local model was the most sure.
	Surest []wrongRow `json:"surest_disagreements"`

	options    Options
	unshadowed record.CallLog
	// All weighs a call by its tokens, and charged by its charge. Only the end shows whether every call has one.
	charged *questionTally
	// localMS sums the times of the timed calls.
	localMS float64
	timed   int
	wrong   wrongRowsWriter
}

// questionTally is a log's figures on one question, or on all.
type questionTally struct {
	topic
	// Asked counts the logged answers, and ByFallback those that name a fallback as their source.
	Asked      int `json:"asked"`
	ByFallback int `json:"answered_by_fallback"`
	// Agreement is over the local model's answers.
	Agreement     *accuracy   `json:"agreement"`
	Disagreements []confusion `json:"commonest_disagreements,omitempty"`
	// Curve is in steps of 0.01. Fitted is at the local model's own thresholds, if it has any.
	Curve  []shadowPoint `json:"curve"`
	Fitted *shadowPoint  `json:"at_fitted_thresholds,omitempty"`

	confused map[[2]string]int
	// cascades has one for each step of the curve, and then the fitted one.
	cascades  []stats.Cascade
	hasFitted bool
}

// shadowPoint is the cascade from the local model to the log's, at one threshold.
type shadowPoint struct {
	Threshold float64 `json:"threshold"`
	// Agreement is over all answers, of which those sent on agree. Kept is over the others.
	Agreement accuracy  `json:"agreement"`
	Kept      *accuracy `json:"agreement_of_kept"`
	// Questions is the share that is sent on, and Calls the share with such a question.
	Questions float64 `json:"questions_sent_on"`
	Calls     float64 `json:"calls_sent_on"`
	// Fallback is what would be left of the log's bill. Total adds the local machine's
	// time, at the first utilization. Monthly rents that machine whole.
	Fallback *float64   `json:"fallback_dollars"`
	Total    *float64   `json:"total_dollars"`
	Monthly  *cost.Bill `json:"monthly,omitempty"`
}

// loadLogs reads logs of requests and replies, a line at a time.
func loadLogs(ctx context.Context, paths []string, read dataset.Options, options Options) (*Report, error) {
	for name, price := range options.Prices {
		if fits := name == logName && price.IsAPI() || name == localName && price.IsMachine(); !fits {
			return nil, fmt.Errorf("--price for %q: a log takes %s,hourly=DOLLARS and %s,input-price=DOLLARS",
				name, localName, logName)
		}
	}
	s := &logSummary{
		Format: "gavel-log-report", Version: 1, LocalPrice: options.Prices[localName],
		All: newQuestionTally(topic{ID: allQuestions}), charged: newQuestionTally(topic{}),
		options: options, wrong: newWrongRowsWriter(options.WrongRows),
	}
	for _, path := range paths {
		if err := s.read(ctx, path, read); err != nil {
			return nil, err
		}
	}
	s.finish()
	return &Report{s}, s.wrong.finish()
}

func (s *logSummary) read(ctx context.Context, path string, options dataset.Options) error {
	source, err := dataset.Open(ctx, path, options)
	if err != nil {
		return err
	}
	defer source.Close()
	if !source.IsLog() {
		return fmt.Errorf("%s is not a result file of gavel bench or gavel drift, nor a log of requests and replies; "+
			"check the file's name, or set --request-key and --response-key", source.Name)
	}
	s.Files = append(s.Files, filepath.Base(source.Name))
	log, err := source.Calls(func(e dataset.Example) error {
		s.add(e)
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	s.AddLeftOut(log)
	s.unshadowed.AddLeftOut(log)
	return nil
}

func (s *logSummary) add(e dataset.Example) {
	call := e.Call
	if call.Shadowed {
		s.Add(call.Reply)
	} else {
		s.unshadowed.Add(call.Reply)
	}
	// A cascade would send on a call that the local model refuses. Only a skipped one is like the others.
	if call.Shadow == nil && call.ShadowError != "" && call.ShadowError != "skipped" {
		call.Shadow = &dataset.Reply{Answers: make([]dataset.Answer, len(e.QuestionSet.Questions))}
		s.Refused++
	}
	var relays []stats.Relay
	for i, q := range e.QuestionSet.Questions {
		tally := s.tallyOf(topic{q.ID, q.Type})
		tally.countLogged(call.Reply.Answers[i])
		s.All.countLogged(call.Reply.Answers[i])
		if call.Shadow != nil {
			relays = append(relays, s.compare(e, i, tally))
		}
	}
	if call.Shadow == nil {
		return
	}
	s.Compared++
	usage := call.Reply.Usage
	s.All.add(logPrice(nil, s.options.Prices).Tokens(usage.InputTokens, usage.OutputTokens), relays...)
	s.charged.add(usage.Cost, relays...)
	if len(s.LocalModels) < mostQuestions {
		s.LocalModels = appendNew(s.LocalModels, call.Shadow.Model)
	}
	timing := tree.At(call.Shadow.Body, "x_timing")
	if inference, err := strconv.ParseFloat(tree.At(timing, "inference_ms").Text, 64); err == nil {
		tokenizing, _ := strconv.ParseFloat(tree.At(timing, "tokenize_ms").Text, 64)
		s.localMS += tokenizing + inference
		s.timed++
	}
}

// tallyOf gathers the questions after the first mostQuestions in one.
func (s *logSummary) tallyOf(t topic) *questionTally {
	if i := slices.IndexFunc(s.Questions, func(q *questionTally) bool { return q.topic == t }); i >= 0 {
		return s.Questions[i]
	}
	if others := (topic{ID: "(others)"}); len(s.Questions) >= mostQuestions && t != others {
		return s.tallyOf(others)
	}
	s.Questions = append(s.Questions, newQuestionTally(t))
	return s.Questions[len(s.Questions)-1]
}

// compare counts a question as both models answered it.
func (s *logSummary) compare(e dataset.Example, question int, tally *questionTally) stats.Relay {
	id := e.QuestionSet.Questions[question].ID
	logged, local := e.Call.Reply.Answers[question], e.Call.Shadow.Answers[question]
	abstention := tree.At(e.Call.Shadow.Body, "answers", id, "x_abstention").Text
	relay := stats.Relay{
		Confidence: 1, Unsure: abstention == "abstained",
		Labelled: true, Right: local.Label == logged.Label, RightIfSent: true,
	}
	switch {
	case local.Label == "": // A trained head gives no answer to a question that it does not know.
		relay.Confidence, relay.Unsure = math.Inf(-1), true
	case len(local.Probabilities) > 0:
		relay.Confidence = slices.Max(local.Probabilities)
	}
	tally.add(0, relay)
	if abstention != "" {
		tally.hasFitted, s.All.hasFitted = true, true
	}
	if local.Label != "" && !relay.Right {
		s.addDisagreement(tally, wrongRow{
			ID: e.ID, Question: id, Expected: logged.Label, Answered: local.Label, Probability: &relay.Confidence,
			target: e.Call.Shadow.Model, workload: s.Files[len(s.Files)-1],
		})
	}
	return relay
}

func (s *logSummary) addDisagreement(tally *questionTally, row wrongRow) {
	if pair := [2]string{row.Expected, row.Answered}; tally.confused[pair] > 0 || len(tally.confused) < mostConfusions {
		tally.confused[pair]++
	}
	s.wrong.add(row)
	s.Surest = append(s.Surest, row)
	slices.SortStableFunc(s.Surest, func(a, b wrongRow) int { return cmp.Compare(*b.Probability, *a.Probability) })
	s.Surest = s.Surest[:min(len(s.Surest), disagreementsShown)]
}

func newQuestionTally(t topic) *questionTally {
	tally := &questionTally{topic: t, confused: map[[2]string]int{}}
	for step := range curveSteps + 1 {
		tally.cascades = append(tally.cascades, stats.NewCascade(ratio(step, curveSteps)))
	}
	tally.cascades = append(tally.cascades, stats.NewCascade(stats.OwnThresholds))
	return tally
}

func (t *questionTally) countLogged(answer dataset.Answer) {
	t.Asked++
	if answer.By != "" {
		t.ByFallback++
	}
}

// add counts one call.
func (t *questionTally) add(weight float64, relays ...stats.Relay) {
	for i := range t.cascades {
		t.cascades[i].Add(stats.Request{Relays: relays, Weight: weight})
	}
}

func (s *logSummary) finish() {
	s.Unshadowed = s.unshadowed.Calls
	if s.Calls == 0 {
		s.CallLog = s.unshadowed
	}
	s.Bill = newLogBill(s.CallLog, s.options.Prices)
	if s.Usage.Charge != nil {
		s.All.cascades = s.charged.cascades
	}
	if s.timed > 0 {
		s.LocalMS = new(s.localMS / float64(s.timed))
	}
	for _, t := range append([]*questionTally{s.All}, s.Questions...) {
		if t.cascades[0].Labelled == 0 {
			continue
		}
		// A bill is for whole calls, and cannot be split among their questions.
		points := each(t.cascades, func(c stats.Cascade) shadowPoint { return s.pointOf(c, t == s.All) })
		t.Curve, t.Agreement, t.Disagreements = points[:curveSteps+1], points[0].Kept, commonest(t.confused)
		if t.hasFitted {
			t.Fitted = &points[curveSteps+1]
		}
	}
}

// pointOf takes the calls that the local model skipped to be like those that it answered.
func (s *logSummary) pointOf(c stats.Cascade, priced bool) shadowPoint {
	shares, sent := c.Shares(), int(c.Sent.Questions)
	p := shadowPoint{Threshold: max(c.Threshold, 0), Questions: shares.Questions, Calls: shares.Requests}
	p.Agreement = *newAccuracy(c.Right, c.Labelled, c.Labelled)
	p.Kept = newAccuracy(c.Right-sent, c.Labelled-sent, c.Labelled-sent)
	if !priced || s.Bill.Dollars == nil {
		return p
	}
	p.Fallback = new(*s.Bill.Dollars * shares.Weight)
	if !s.LocalPrice.IsMachine() || s.LocalMS == nil {
		return p
	}
	calls, seconds, utilization := float64(s.Metered), *s.LocalMS/1000, s.options.Utilizations[0]
	p.Total = new(*p.Fallback + s.LocalPrice.Machine(seconds, utilization)*calls/1000)
	if monthly := s.options.Monthly; monthly > 0 {
		p.Monthly = new(s.LocalPrice.MonthlyRent(monthly, seconds, utilization))
		p.Monthly.Dollars += *p.Fallback * monthly / calls
	}
	return p
}
