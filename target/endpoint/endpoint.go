// Package endpoint sends a request and reads the reply, in Jev's protocol or in
// OpenAI's for decisions or for chat.
package endpoint

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

const systemOnePath = "/v1/systemone"

// Endpoint is one server. Its methods are safe for concurrent use.
type Endpoint struct {
	// URL comes from Resolve.
	URL        *url.URL
	Model, Key string
	// OpenAI says that URL takes OpenAI's decisions, whose path others use for Jev's.
	OpenAI bool
	// Extra is merged into every body. A null removes its field.
	Extra model.Value
	// Header is added to every request.
	Header http.Header
	// Timeout, when above 0, ends an attempt.
	Timeout time.Duration
	// Retries is how often a request is sent again after an outage or a rate limit.
	Retries   int
	Transport http.RoundTripper
}

// ErrMalformedURL does not quote the address, which may hold a key.
var ErrMalformedURL = errors.New("the URL is malformed; write it as http://HOST:PORT")

// Resolve completes a base URL with Jev's route.
func Resolve(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, ErrMalformedURL
	case u.User != nil:
		return nil, errors.New("the URL holds credentials; put the key in a variable and name that with key-env")
	}
	u.Path = strings.TrimRight(u.Path, "/")
	if !IsChat(u) && !strings.HasSuffix(u.Path, "/systemone") && !strings.HasSuffix(u.Path, "/decisions") {
		u.Path = strings.TrimSuffix(u.Path, "/v1") + systemOnePath
	}
	return u, nil
}

// IsChat reports whether u speaks OpenAI's chat protocol.
func IsChat(u *url.URL) bool { return strings.HasSuffix(u.Path, "/chat/completions") }

// Public returns u without its query, which may hold a key.
func Public(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// Body is [Endpoint.Encode] for a row's state, which is valid JSON.
func (e *Endpoint) Body(request model.Value, questions []dataset.Question, state json.RawMessage) []byte {
	parsed, _ := model.ParseValue(state)
	return e.Encode(tree.With(request, "state", parsed), questions)
}

// Encode writes a request of Jev's shape, whose questions these are, in the server's protocol.
func (e *Endpoint) Encode(request model.Value, questions []dataset.Question) []byte {
	switch {
	case IsChat(e.URL):
		request = chatRequest(request, questions)
	case e.OpenAI:
		request = decisionsRequest(request, questions)
	}
	return e.Complete(request)
}

// Complete adds the model and the extra fields to a body.
func (e *Endpoint) Complete(body model.Value) []byte {
	body = tree.With(body, "model", model.Text(e.Model))
	for _, field := range e.Extra.Fields {
		if field.Value.Kind == model.Null {
			body = tree.Without(body, field.Key)
		} else {
			body = tree.With(body, field.Key, field.Value)
		}
	}
	return tree.JSON(body)
}
