package dataset

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

// LogVersion is that of the decision log which this release writes, and the latest that it reads.
const LogVersion = 1

// logProbeLines is how far into a file a call is looked for, to tell a log from a table.
const logProbeLines = 1000

// replayedFields are those of a logged request that are sent again, beside its state.
var replayedFields = []string{
	"questions", "overflow", "orders", "max_len", "head_max_len", "temperature", "min_confidence",
}

// Log accounts for every line of a log of requests and replies.
type Log struct {
	// Calls counts the examples. The other lines are left out: Failed calls, lines that are Cut or
	// damaged, requests that gavel would have Refused, calls that left all the wanted questions
	// Unasked, and Other lines, which hold no call.
	Calls, Failed, Cut, Refused, Unasked, Other int
	// Usage is the sum over the examples.
	Usage Usage
	// Note tells the user how the log was read.
	Note string
}

// Call is what a log says of an example.
type Call struct {
	// Time is the line's "time", if it has one.
	Time  string
	Reply Reply
	// Shadowed says that the server ran with a shadow. Shadow is then the local
	// model's reply, which may lack some answers, or nil if that was skipped or failed.
	Shadowed bool
	Shadow   *Reply
	// ShadowError is the server's reason for a missing Shadow: "skipped" under load, or the kind of failure.
	ShadowError string
}

// IsLog reports whether the file is a log of requests and replies, and not a table.
func (s *Source) IsLog() bool {
	if s.encoding == nil || FormatOf(s.Name) == CSV {
		return false
	}
	// With --questions, the keys may be meant for another of the command's files.
	if s.options.RequestKey+s.options.ResponseKey != "" && s.QuestionSet == nil {
		return true
	}
	lines, found := 0, false
	_ = s.splitLog(func(_ int, text string) error { // A fault shows when the file is read.
		line, _ := logLine(text)
		request := follow(line, s.options.requestKey())
		found = named(request, "questions").kind != model.Null && has(request, "state")
		found = found || has(line, "version") && has(line, "request_id") && has(line, "response")
		lines++
		if found || lines == logProbeLines {
			return errStop
		}
		return nil
	})
	return found
}

func (o Options) requestKey() string  { return cmp.Or(o.RequestKey, "request") }
func (o Options) responseKey() string { return cmp.Or(o.ResponseKey, "response") }

// splitLog reads as far as the log went when it was opened, since a server may still be adding to it.
func (s *Source) splitLog(visit func(line int, text string) error) error {
	return s.splitJSON(&jsonSplitter{isLog: true}, func(r Record) error {
		if r.part == fillerPart {
			return nil
		}
		return visit(r.Line, r.text)
	})
}

// Calls visits a log's calls as examples whose labels are the logged answers. It holds one line at a time.
func (s *Source) Calls(visit func(Example) error) (*Log, error) {
	r := &logReader{Source: s, sets: questionSets{}, firsts: map[*int]string{}}
	err := s.splitLog(func(line int, text string) error {
		example, err := r.read(line, text)
		if err != nil {
			return s.fault(line, err)
		}
		if example == nil {
			return nil
		}
		r.log.Calls++
		r.log.Usage.add(example.Call.Reply.Usage)
		return visit(*example)
	})
	if err != nil {
		return nil, err
	}
	if r.log.Calls == 0 {
		return nil, fmt.Errorf("%s has no answered call with its request at %q and its reply at %q%s; "+
			"check --request-key and --response-key",
			s.Name, s.options.requestKey(), s.options.responseKey(), r.omissions())
	}
	r.log.Note = fmt.Sprintf("%s: %s logged calls, whose answers are the labels%s",
		filepath.Base(s.Name), plain.Count(r.log.Calls), r.omissions())
	return &r.log, nil
}

// logReader is one reading of a log.
type logReader struct {
	*Source
	log  Log
	sets questionSets
	// firsts has the line and the cause of the first omission under each of the log's counts.
	firsts map[*int]string
}

// omit counts a line that gives no example.
func (r *logReader) omit(count *int, line int, cause error) (*Example, error) {
	*count++
	if *count == 1 {
		r.firsts[count] = fmt.Sprintf("line %d", line)
		if cause != nil {
			r.firsts[count] += ": " + plain.Shorten(cause.Error(), 200)
		}
	}
	return nil, nil
}

func (r *logReader) omissions() string {
	var parts []string
	add := func(count *int, what string) {
		if *count > 0 {
			parts = append(parts, fmt.Sprintf("%s %s (first at %s)", plain.Count(*count), what, r.firsts[count]))
		}
	}
	add(&r.log.Failed, "failed call(s)")
	add(&r.log.Cut, "cut or damaged line(s)")
	add(&r.log.Refused, "request(s) that gavel would refuse")
	add(&r.log.Unasked, "call(s) with none of the questions of "+filepath.Base(r.options.Question))
	add(&r.log.Other, "line(s) with no request")
	if parts == nil {
		return ""
	}
	return "; left out " + strings.Join(parts, ", ")
}

// read returns nil for a line that it has counted as left out.
func (r *logReader) read(number int, text string) (*Example, error) {
	line, err := logLine(text)
	if text[0] == '{' {
		if err := cmp.Or(r.checkText(text), err); err != nil {
			return r.omit(&r.log.Cut, number, nil)
		}
	}
	version, _ := strconv.Atoi(named(line, "version").text)
	if version > LogVersion && r.options.RequestKey == "" {
		return nil, fmt.Errorf("the log has version %d, and this gavel reads up to %d; upgrade gavel, "+
			"or set --request-key if another program wrote it", version, LogVersion)
	}
	isOwn := version > 0 && has(line, "request_id") && r.options.requestKey() == "request"
	request := follow(line, r.options.requestKey())
	if request == nil && !isOwn {
		return r.omit(&r.log.Other, number, nil)
	}
	response := follow(line, r.options.responseKey())
	if named(response, "answers").kind != model.Object {
		return r.omit(&r.log.Failed, number, nil)
	}
	example, err := r.readRequest(request)
	if err != nil {
		return r.omit(&r.log.Refused, number, err)
	}
	questions := example.QuestionSet.Questions
	if r.QuestionSet != nil {
		example.QuestionSet, questions = r.QuestionSet, asLogged(r.QuestionSet.Questions, questions)
	}
	if !slices.ContainsFunc(questions, func(q Question) bool { return q.ID != "" }) {
		return r.omit(&r.log.Unasked, number, nil)
	}

	// Under a shadow the reply is the fallback's. Otherwise it is a local model's if gavel wrote the line or the reply.
	call := &Call{Time: named(line, "time").text, Shadowed: has(line, "shadow")}
	isLocal := !call.Shadowed && (isOwn || has(response, "x_timing"))
	reply, err := readReply(treeOf(response), questions, isLocal)
	if err != nil {
		return r.omit(&r.log.Failed, number, err)
	}
	call.Reply = *reply
	call.Shadow = readShadow(treeOf(follow(line, "shadow")), questions)
	call.ShadowError = strings.Clone(named(line, "shadow_error").text)

	example.ID = strings.Clone(cmp.Or(named(line, "request_id").text, strconv.Itoa(number)))
	example.Line, example.Call = number, call
	example.labelFromReply(questions)
	return example, nil
}

func (r *logReader) readRequest(request []cell) (*Example, error) {
	state, err := stateOf(named(request, "state"))
	if err != nil {
		return nil, err
	}
	if named(request, "state").kind == model.Null {
		return nil, errors.New("the request has no state")
	}
	fields := slices.DeleteFunc(request, func(c cell) bool { return !slices.Contains(replayedFields, c.name) })
	var key strings.Builder
	for _, field := range fields {
		key.WriteString(field.name + ":" + field.text + ",")
	}
	set, err := r.sets.get(key.String(), func() (*QuestionSet, error) { return newQuestionSet(treeOf(fields)) })
	return &Example{State: state, QuestionSet: set}, err
}

// readShadow returns nil if there is no usable reply. A trained head answers only the questions that it knows.
func readShadow(body model.Value, questions []Question) *Reply {
	if tree.At(body, "answers").Kind != model.Object {
		return nil
	}
	answered := slices.Clone(questions)
	for i, q := range answered {
		if tree.At(body, "answers", q.ID).Kind == model.Null {
			answered[i].ID = ""
		}
	}
	shadow, _ := readReply(body, answered, true)
	return shadow
}

// asLogged returns the wanted questions under the ids that a call gave them, and with none where it did not ask them.
func asLogged(wanted, logged []Question) []Question {
	found := slices.Clone(wanted)
	for i, q := range wanted {
		found[i].ID = ""
		for _, other := range logged {
			if q.sameAs(other) && (found[i].ID == "" || other.ID == q.ID) {
				found[i].ID = other.ID
			}
		}
	}
	return found
}

func (e *Example) labelFromReply(questions []Question) {
	reply := &e.Call.Reply
	e.Labels = make([]*string, len(questions))
	e.Golds = make([]Gold, len(questions))
	for i, q := range questions {
		if q.ID == "" {
			continue
		}
		e.Labels[i] = &reply.Answers[i].Label
		e.Golds[i].Probabilities = reply.Answers[i].Probabilities
		if mean, found := numberAt(reply.Body, "answers", q.ID, "score"); found && q.Type == model.Score {
			e.Golds[i].Score = &mean
		}
	}
}

// logLine reads the object on a line, which may follow a logger's time and level.
func logLine(text string) ([]cell, error) {
	start := strings.IndexByte(text, '{')
	if start < 0 {
		return nil, nil
	}
	// Loggers repeat a key when a field is added twice.
	return members(text[start:], jsontext.AllowDuplicateNames(true))
}

// follow returns the members of the object at a dotted path, or nil. Any step may be JSON inside a
// text, and a key may itself have dots, as in OpenTelemetry's attributes.
func follow(cells []cell, path string) []cell {
	for _, c := range slices.Backward(cells) {
		rest, found := strings.CutPrefix(path+".", c.name+".")
		if !found {
			continue
		}
		text := strings.TrimSpace(c.text)
		if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
			continue
		}
		inner, _ := members(text, jsontext.AllowDuplicateNames(true)) // A logger may have cut a long body.
		if rest != "" {
			inner = follow(inner, strings.TrimSuffix(rest, "."))
		}
		if inner != nil {
			return inner
		}
	}
	return nil
}

func has(cells []cell, name string) bool {
	return slices.ContainsFunc(cells, func(c cell) bool { return c.name == name })
}

func treeOf(cells []cell) model.Value {
	object := model.Value{Kind: model.Object}
	for _, c := range cells {
		object = tree.With(object, c.name, c.shown())
	}
	return object
}
