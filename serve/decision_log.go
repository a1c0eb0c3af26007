package serve

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"gavel/model"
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
	s.metrics.watchDecisionLog(file)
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

// transcript is the bodies of one HTTP request for answers.
type transcript struct {
	start             time.Time
	request, response []byte
	// jevRequest and jevResponse say that a body can stand in the decision log as it is.
	jevRequest, jevResponse bool
	// relayFailure is set if the response is the fallback's own, and has no answers.
	relayFailure *fallbackFailure
}

// record starts the shadow of a request that has ended, if there is to be one, and logs its
// decisions: a line for each state, or one for the whole of a call that failed.
func (s *Server) record(c echo.Context, x *transcript, replies []Reply) {
	if s.decisionLog == nil && !s.shadowing() || replies == nil && x.request == nil {
		return
	}
	line := decisionLine{head: s.lineHead(c), transcript: x}
	switch {
	case replies == nil && s.shadowing():
		s.logDecision(line, nil, &shadowResult{err: errShadowSkipped})
	case replies == nil:
		s.logDecision(line, nil, nil)
	case s.shadowing():
		s.startShadow(replies, func(results []shadowResult) {
			for i := range replies {
				s.logDecision(line, &replies[i], &results[i])
			}
		})
	default:
		for i := range replies {
			s.logDecision(line, &replies[i], nil)
		}
	}
}

func (s *Server) logDecision(line decisionLine, reply *Reply, shadow *shadowResult) {
	if s.decisionLog != nil {
		s.decisionLog.Append(line.encode(reply, shadow))
	}
}

// decisionLine is what the lines of one HTTP request share.
type decisionLine struct {
	head model.Value
	*transcript
}

func (s *Server) lineHead(c echo.Context) model.Value {
	from := callerOf(c.Request().Context())
	var head object
	head.add("version", integer(decisionLogVersion))
	head.add("time", model.Text(time.Now().UTC().Format("2006-01-02T15:04:05.000Z07:00")))
	head.add("request_id", model.Text(from.requestID))
	if from.traceparent != "" {
		head.add("traceparent", model.Text(from.traceparent))
	}
	if from.name != "" {
		head.add("caller", model.Text(from.name))
	}
	head.add("route", model.Text(c.Path()))
	head.add("status", integer(c.Response().Status))
	if s.shadowing() && c.Response().Status == http.StatusOK {
		head.add("answered_by", model.Text(s.config.Fallback.Name))
	}
	return head.value()
}

// encode takes a nil reply for a call that failed, and a nil shadow unless the server is shadowing.
func (d decisionLine) encode(reply *Reply, shadow *shadowResult) []byte {
	request := d.request
	response := d.response
	if reply == nil {
		request = asJSON(request, model.Value{})
		response = asJSON(response, model.Text(strings.ToValidUTF8(string(response), "\uFFFD")))
	} else {
		if !d.jevRequest {
			request = encoded(reply.request.Value())
		}
		if !d.jevResponse {
			response = reply.loggedJSON()
		}
	}

	line := bytes.TrimSuffix(encoded(d.head), []byte("}"))
	line = appendField(line, "request", request)
	line = appendField(line, "response", response)
	switch {
	case shadow == nil:
	case shadow.err == nil:
		line = appendField(line, "shadow", shadow.reply.loggedJSON())
	default:
		line = appendField(line, "shadow", []byte("null"))
		line = appendField(line, "shadow_error", encoded(model.Text(shadow.reason())))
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
