package serve

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"time"

	"gavel/model"
	"gavel/model/tree"
	"gavel/serve/internal/logfile"
)

// decisionLogVersion is the version of a line's format.
const decisionLogVersion = 1

func (s *Server) openDecisionLog() error {
	if s.config.DecisionLog == "" {
		return nil
	}
	file, err := logfile.Open(s.config.DecisionLog, func(cause error) {
		s.config.Log.Warn("the decision log is losing lines", "error", cause.Error())
	})
	if err != nil {
		return fmt.Errorf("--decision-log: %w", err)
	}
	s.decisionLog = file
	s.metrics.total("gavel_decision_log_lost_lines_total", "Lines that a slow or full disk did not take.",
		func() float64 { return float64(file.Lost()) })
	return nil
}

// ReopenDecisionLog moves on to the file that is now at [Config.DecisionLog], once the
// old one has been renamed. With an error, lines still go to the old one.
func (s *Server) ReopenDecisionLog() error {
	if s.decisionLog == nil {
		return nil
	}
	return s.decisionLog.Reopen()
}

// record starts the shadow of a request that has ended, if there is to be one, and logs its
// decisions: a line for each state, or one for the whole of a call that failed.
func (s *Server) record(x *exchange) {
	if s.decisionLog == nil && !s.shadowing() || x.replies == nil && x.request == nil {
		return
	}
	head := s.lineHead(x) // A shadow outlives the request, of which it may read only our own fields.
	write := func(shadows []Reply) {
		for state := 0; s.decisionLog != nil && state < max(len(x.replies), 1); state++ {
			s.decisionLog.Append(x.decisionLine(head, state, shadows))
		}
	}
	switch {
	case !s.shadowing():
		write(nil)
	case x.replies == nil:
		write([]Reply{{refusal: errShadowSkipped}})
	default:
		s.startShadow(x.replies, write)
	}
}

// lineHead is what the lines of one HTTP request share.
func (s *Server) lineHead(x *exchange) model.Value {
	now := time.Now().UTC().Format("2006-01-02T15:04:05.000Z07:00")
	head := tree.Of("version", decisionLogVersion, "time", now, "request_id", x.requestID)
	if x.traceparent != "" {
		tree.Add(&head, "traceparent", x.traceparent)
	}
	if x.caller != "" {
		tree.Add(&head, "caller", x.caller)
	}
	tree.Add(&head, "route", x.Path(), "status", x.Response().Status)
	if s.shadowing() && x.Response().Status == http.StatusOK {
		tree.Add(&head, "answered_by", s.config.Fallback.Name)
	}
	return head
}

func (x *exchange) decisionLine(head model.Value, state int, shadows []Reply) []byte {
	request := x.request
	response := x.response
	if x.replies == nil {
		request = asJSON(request, model.Value{})
		response = asJSON(response, model.Text(validText(string(response))))
	}
	if x.replies != nil && !x.jevRequest {
		request = encoded(x.replies[state].request.Value())
	}
	if x.replies != nil && !x.jevResponse {
		response = x.replies[state].loggedJSON()
	}

	line := bytes.TrimSuffix(encoded(head), []byte("}"))
	line = appendField(line, "request", request)
	line = appendField(line, "response", response)
	switch {
	case shadows == nil:
	case len(shadows[state].Answers) > 0:
		line = appendField(line, "shadow", shadows[state].loggedJSON())
	default:
		line = appendField(line, "shadow", []byte("null"))
		line = appendField(line, "shadow_error", encoded(model.Text(refusalOf(shadows[state].refusal).reason)))
	}
	return append(line, "}\n"...)
}

// loggedJSON has the fields that --strict-jev hides from callers, which say who answered.
func (r Reply) loggedJSON() []byte {
	r.strict = false
	return encoded(r.Value())
}

// appendField takes valid JSON, in which a line end can only be white space.
func appendField(line []byte, key string, value []byte) []byte {
	line = append(line, `,"`+key+`":`...)
	start := len(line)
	line = append(line, bytes.TrimSpace(value)...)
	for i, b := range line[start:] {
		if b == '\n' || b == '\r' {
			line[start+i] = ' '
		}
	}
	return line
}

// asJSON returns body if it is valid JSON, and else a substitute.
func asJSON(body []byte, substitute model.Value) []byte {
	if jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true)) {
		return body
	}
	return encoded(substitute)
}

// encoded writes null for a value that JSON cannot hold, such as one that is nested too deep.
func encoded(v model.Value) []byte {
	text, err := v.MarshalJSON()
	if err != nil {
		return []byte("null")
	}
	return text
}
