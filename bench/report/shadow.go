package report

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"gavel/bench/internal/record"
	"gavel/dataset"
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

// otherQuestions gathers those after the first mostQuestions.
var otherQuestions = topic{ID: "(others)"}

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

	options              Options
	shadowed, unshadowed record.CallLog
	byTopic              map[topic]*questionTally
	// localMS sums the times of the timed calls.
	localMS float64
	timed   int
	// usage is that of the compared calls.
	usage tokenTally
	wrong wrongRowsWriter
}

// loadLogs reads logs of requests and replies, a line at a time.
func loadLogs(ctx context.Context, paths []string, read dataset.Options, options Options) (*Report, error) {
	for _, name := range slices.Sorted(maps.Keys(options.Prices)) {
		price := options.Prices[name]
		fits := name == logName && price.IsAPI() || name == localName && price.IsMachine()
		if !fits {
			return nil, fmt.Errorf("--price for %q: a log takes %s,hourly=DOLLARS and %s,input-price=DOLLARS",
				name, localName, logName)
		}
	}
	if options.WrongRows == nil {
		options.WrongRows = io.Discard
	}
	s := &logSummary{
		Format: "gavel-log-report", Version: 1, LocalPrice: options.Prices[localName],
		All: newQuestionTally(topic{ID: allQuestions}), byTopic: map[topic]*questionTally{},
		options: options.withDefaults(), wrong: newWrongRowsWriter(options.WrongRows),
	}
	for _, path := range paths {
		if err := s.read(ctx, path, read); err != nil {
			return nil, err
		}
	}
	s.finish()
	return &Report{logs: s}, s.wrong.finish()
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
	s.shadowed.AddLeftOut(log)
	s.unshadowed.AddLeftOut(log)
	return nil
}

func (s *logSummary) add(e dataset.Example) {
	call := e.Call
	if call.Shadowed {
		s.shadowed.Add(call.Reply)
	} else {
		s.unshadowed.Add(call.Reply)
	}
	// A cascade would send on a call that the local model refuses. Only a skipped one is like the others.
	if call.Shadow == nil && call.ShadowError != "" && call.ShadowError != "skipped" {
		call.Shadow = &dataset.Reply{Answers: make([]dataset.Answer, len(e.QuestionSet.Questions))}
		s.Refused++
	}
	var all []shadowAnswer
	for i, q := range e.QuestionSet.Questions {
		tally := s.tallyOf(topic{q.ID, q.Type})
		tally.countLogged(call.Reply.Answers[i])
		s.All.countLogged(call.Reply.Answers[i])
		if call.Shadow == nil {
			continue
		}
		a := newShadowAnswer(call, i, q.ID)
		all = append(all, a)
		tally.compare(call.Reply.Usage, a)
		if a.disagrees() {
			tally.countConfusion(a)
			s.addDisagreement(e, q.ID, a)
		}
	}
	if call.Shadow == nil {
		return
	}
	s.Compared++
	s.All.compare(call.Reply.Usage, all...)
	s.usage.add(call.Reply.Usage)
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

func (s *logSummary) tallyOf(t topic) *questionTally {
	if s.byTopic[t] == nil && len(s.byTopic) >= mostQuestions {
		t = otherQuestions
	}
	if s.byTopic[t] == nil {
		s.byTopic[t] = newQuestionTally(t)
		s.Questions = append(s.Questions, s.byTopic[t])
	}
	return s.byTopic[t]
}

func (s *logSummary) addDisagreement(e dataset.Example, question string, a shadowAnswer) {
	row := wrongRow{
		ID: e.ID, Question: question, Expected: a.logged, Answered: a.local, Probability: &a.confidence,
		target: e.Call.Shadow.Model, workload: s.Files[len(s.Files)-1],
	}
	s.wrong.add(row)
	at := len(s.Surest)
	for at > 0 && *s.Surest[at-1].Probability < a.confidence {
		at--
	}
	s.Surest = slices.Insert(s.Surest, at, row)
	s.Surest = s.Surest[:min(len(s.Surest), disagreementsShown)]
}

func (s *logSummary) finish() {
	s.CallLog, s.Unshadowed = s.shadowed, s.unshadowed.Calls
	if s.shadowed.Calls == 0 {
		s.CallLog = s.unshadowed
	}
	s.Bill = newLogBill(s.CallLog, s.options.Prices)
	if s.timed > 0 {
		s.LocalMS = new(s.localMS / float64(s.timed))
	}
	for _, tally := range append([]*questionTally{s.All}, s.Questions...) {
		tally.finish(s)
	}
}

// shadowAnswer is one question as both models answered it.
type shadowAnswer struct {
	// local is empty if the local model gave no answer, as a trained head does to a question that it does not know.
	logged, local string
	// confidence is the local answer's top probability. Without an answer it is under every threshold.
	confidence float64
	// fitted says that the local model has a threshold of its own, and unsure that the answer is under it.
	fitted, unsure bool
}

func newShadowAnswer(call *dataset.Call, question int, id string) shadowAnswer {
	local := call.Shadow.Answers[question]
	a := shadowAnswer{logged: call.Reply.Answers[question].Label, local: local.Label, confidence: math.Inf(-1)}
	if a.local != "" {
		a.confidence = 1
	}
	if len(local.Probabilities) > 0 {
		a.confidence = slices.Max(local.Probabilities)
	}
	abstention := tree.At(call.Shadow.Body, "answers", id, "x_abstention").Text
	a.fitted = abstention != ""
	a.unsure = abstention == "abstained" || a.local == ""
	return a
}

func (a shadowAnswer) disagrees() bool { return a.local != "" && a.local != a.logged }

// tokenTally sums the usage of some calls.
type tokenTally struct{ input, output, charge float64 }

func (t *tokenTally) add(u dataset.Usage) {
	t.input += u.InputTokens
	t.output += u.OutputTokens
	t.charge += u.Cost
}

// billShare is the part of the log's bill that some of the compared calls stand for.
func (s *logSummary) billShare(part tokenTally, calls int) float64 {
	dollars := func(t tokenTally) float64 {
		if s.Usage.Charge != nil {
			return t.charge
		}
		return s.Bill.Price.Tokens(t.input, t.output)
	}
	if dollars(s.usage) == 0 {
		return ratio(calls, s.Compared)
	}
	return dollars(part) / dollars(s.usage)
}
