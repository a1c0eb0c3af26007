package serve

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"gavel/model"
	"gavel/model/tree"
)

// shape is the API whose form a request's errors take.
type shape uint8

const (
	jevShape shape = iota
	openAIShape
	// bothShapes is for a refusal that comes before the body has shown whose client this is.
	bothShapes
)

func shapeBeforeBody(c echo.Context) shape {
	switch {
	case c.Path() == decisionsPath:
		return bothShapes
	case c.Path() == modelsPath && isOpenAIClient(c.Request()):
		return openAIShape
	}
	return jevShape
}

// shapeOf goes by the questions, which are an array in OpenAI's API and an object in Jev's.
func shapeOf(root model.Value) shape {
	switch tree.At(root, "questions").Kind {
	case model.Array:
		return openAIShape
	case model.Object:
		return jevShape
	}
	found := bothShapes
	for _, field := range root.Fields {
		switch field.Key {
		case "input":
			found = openAIShape
		case "state":
			found = jevShape
		}
	}
	return found
}

// shapeOfBroken chooses the form of the refusal for a body that is not JSON.
func shapeOfBroken(body []byte) shape {
	hasInput := bytes.Contains(body, []byte(`"input"`))
	hasState := bytes.Contains(body, []byte(`"state"`))
	switch {
	case hasInput == hasState:
		return bothShapes
	case hasInput:
		return openAIShape
	}
	return jevShape
}

// isOpenAIClient knows OpenAI's SDKs, for a request that has no body to tell by.
func isOpenAIClient(request *http.Request) bool {
	return strings.Contains(request.UserAgent(), "OpenAI/")
}

// in returns the status and the body of a refusal.
func (r *refusal) in(s shape) (status int, body map[string]any) {
	status, e := r.forOpenAI()
	switch s {
	case openAIShape:
		return status, map[string]any{"error": e}
	case bothShapes:
		return r.status, map[string]any{"detail": r.detail, "error": e}
	}
	return r.status, map[string]any{"detail": r.detail}
}

// openAIError is the body of OpenAI's errors.
type openAIError struct {
	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    string  `json:"code"`
}

// forOpenAI gives a refusal the status and the code that OpenAI's other APIs use for its like.
func (r *refusal) forOpenAI() (status int, e openAIError) {
	status = r.status
	e = openAIError{Message: r.message, Type: "invalid_request_error", Code: r.reason}
	switch {
	case r.unknownModel:
		status = http.StatusNotFound
		e.Code = "model_not_found"
	case r.reason == "authentication_error":
		status = http.StatusUnauthorized
		e.Code = "invalid_api_key"
	case r.reason == "max_tokens_exceeded":
		e.Code = "context_length_exceeded"
	case status == http.StatusUnprocessableEntity:
		status = http.StatusBadRequest
	case status == statusOverloaded:
		status = http.StatusServiceUnavailable
	}
	if status >= http.StatusInternalServerError {
		e.Type = "server_error"
	}
	var param string
	for _, step := range r.path {
		if _, err := strconv.Atoi(step); err == nil {
			param += "[" + step + "]"
		} else {
			param += "." + step
		}
	}
	if param != "" {
		e.Param = new(shortened(strings.TrimPrefix(param, "."), mostStepBytes))
	}
	return status, e
}
