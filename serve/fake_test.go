package serve

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gavel/model"
)

// fake is a model that makes each option three times as likely as the one before.
type fake struct {
	name, family, fingerprint string
	usage                     model.Usage
	joint                     bool
	// onAnswer and onRun, when set, are called first, and their error is returned.
	onAnswer func(*model.Request) error
	onRun    func()
}

func (f *fake) Info() model.Info {
	return model.Info{
		Name: f.name, Family: f.family, Source: "acme/fake", Revision: "abc", Device: "cpu", Precision: "fp32",
		Fingerprint: f.fingerprint, Joint: f.joint,
	}
}

func (f *fake) Close() error { return nil }

func (f *fake) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	if f.onAnswer != nil {
		if err := f.onAnswer(request); err != nil {
			return nil, err
		}
	}
	result := &model.Result{Usage: f.usage}
	for _, q := range request.Questions {
		outputs, err := run(ctx, []model.Row{{Markers: make([]int, len(q.Options))}})
		if err != nil {
			return nil, err
		}
		answer, err := model.NewAnswer(q, outputs[0].Logits, 1/math.Log(3))
		if err != nil {
			return nil, err
		}
		answer.Orders, answer.OrdersAgreed = request.Orders, request.Orders/2
		result.Answers = append(result.Answers, answer)
	}
	return result, nil
}

func (f *fake) Run(_ context.Context, rows []model.Row) ([]model.Output, error) {
	if f.onRun != nil {
		f.onRun()
	}
	outputs := make([]model.Output, len(rows))
	for i, row := range rows {
		for slot := range row.Markers {
			outputs[i].Logits = append(outputs[i].Logits, float32(slot))
		}
	}
	return outputs, nil
}

func newServer(t testing.TB, config Config, models ...model.Model) *Server {
	t.Helper()
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	s, err := New(config, models...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// body returns a small request, with more fields that replace its own.
func body(fields ...string) string {
	base := []string{`"state": "hi"`, `"questions": {"q": {"type": "noul", "instructions": "Late?"}}`}
	return "{" + strings.Join(append(base, fields...), ", ") + "}"
}

// newPost takes headers as "Name: value".
func newPost(body string, headers ...string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, "/v1/systemone", strings.NewReader(body))
	for _, header := range headers {
		if name, value, found := strings.Cut(header, ": "); found {
			request.Header.Add(name, value)
		}
	}
	return request
}

func send(s *Server, request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	s.Handler().ServeHTTP(response, request)
	return response
}

func post(s *Server, body string, headers ...string) *httptest.ResponseRecorder {
	return send(s, newPost(body, headers...))
}

func postBatch(s *Server, body string) *httptest.ResponseRecorder {
	return send(s, httptest.NewRequest(http.MethodPost, "/v1/systemone/batch", strings.NewReader(body)))
}

// serveOn runs s on a free port of host until the test ends, and returns its address on loopback.
func serveOn(t *testing.T, s *Server, host string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error, 1)
	go func() { served <- s.Serve(t.Context(), claimsHost{listener, host}) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return listener.Addr().String()
}

// claimsHost lets a test seem to listen beyond loopback without doing so.
type claimsHost struct {
	net.Listener
	host string
}

func (l claimsHost) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(l.host)} }

func get(s *Server, path string) *httptest.ResponseRecorder {
	return send(s, httptest.NewRequest(http.MethodGet, path, nil))
}

func decode[T any](t *testing.T, response *httptest.ResponseRecorder) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(response.Body.Bytes(), &value); err != nil {
		t.Fatalf("%v in %s", err, response.Body)
	}
	return value
}

func expect(t *testing.T, response *httptest.ResponseRecorder, status int, part string) {
	t.Helper()
	if response.Code != status || !strings.Contains(response.Body.String(), part) {
		t.Errorf("got %d %swant %d with %s", response.Code, response.Body, status, part)
	}
}
