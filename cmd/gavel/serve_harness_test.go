package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/tree"
)

// runningServer is gavel serve, in this process.
type runningServer struct {
	// url is where questions go.
	url string
	// stop ends the server, and returns its exit status.
	stop  func() int
	ended chan struct{}

	mutex  sync.Mutex
	stderr strings.Builder
}

// startServe runs gavel serve until the test ends, and returns the URL for questions.
func startServe(t *testing.T, args ...string) string {
	t.Helper()
	return startServer(t, args...).url
}

func startServer(t *testing.T, args ...string) *runningServer {
	t.Helper()
	s := launchServer(t, args...)
	if s.url == "" {
		t.Fatalf("the server never became ready:\n%s", s.log())
	}
	t.Cleanup(func() {
		if status := s.stop(); status != 0 {
			t.Errorf("serve ended with status %d:\n%s", status, s.log())
		}
	})
	return s
}

// launchServer returns once the server is ready or has ended.
func launchServer(t *testing.T, args ...string) *runningServer {
	ctx, cancel := context.WithCancel(t.Context())
	s := &runningServer{ended: make(chan struct{})}
	var status int
	go func() {
		defer close(s.ended)
		status = execute(ctx, append([]string{"serve", "--addr", "127.0.0.1:0"}, args...), nil, io.Discard, s)
	}()
	s.stop = func() int {
		cancel()
		<-s.ended
		return status
	}
	if s.logs("Ready: POST ", 1) {
		_, rest, _ := strings.Cut(s.log(), "Ready: POST ")
		s.url, _, _ = strings.Cut(rest, "\n")
	}
	return s
}

func expectRefusalToServe(t *testing.T, part string, args ...string) (stderr string) {
	t.Helper()
	s := launchServer(t, args...)
	if s.stop() != 1 || !strings.Contains(s.log(), part) {
		t.Errorf("serve %q: want a refusal with %q, got:\n%s", args, part, s.log())
	}
	return s.log()
}

func (s *runningServer) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.stderr.Write(p)
}

func (s *runningServer) log() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.stderr.String()
}

// logs waits until the log has part so many times, and reports whether it came to that.
func (s *runningServer) logs(part string, times int) bool {
	giveUp := time.After(2 * time.Minute)
	for strings.Count(s.log(), part) < times {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-s.ended:
			return strings.Count(s.log(), part) >= times
		case <-giveUp:
			return false
		}
	}
	return true
}

// served is a server's reply.
type served struct {
	status int
	header http.Header
	body   string
}

// post takes headers as "Name: value".
func (s *runningServer) post(body string, headers ...string) served {
	request := testutil.Must(http.NewRequest(http.MethodPost, s.url, strings.NewReader(body)))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	return exchange(request)
}

func (s *runningServer) get(path string) served {
	url := strings.TrimSuffix(s.url, "/v1/systemone") + path
	return exchange(testutil.Must(http.NewRequest(http.MethodGet, url, nil)))
}

func exchange(request *http.Request) served {
	response, err := http.DefaultClient.Do(request)
	testutil.Check(err)
	defer response.Body.Close()
	return served{response.StatusCode, response.Header, string(testutil.Must(io.ReadAll(response.Body)))}
}

// at returns the text of a field of the reply, or "".
func (r served) at(path ...any) string {
	root, _ := model.ParseValue([]byte(r.body))
	return tree.Text(tree.At(root, path...))
}

// teamRequest asks one choice of a and b, under the id q.
func teamRequest(state, instructions string) string {
	const format = `{"state":%q,"questions":{"q":{"type":"choice","instructions":%q,"criteria":["a","b"]}}}`
	return fmt.Sprintf(format, state, instructions)
}

// remoteSaysB answers a teamRequest.
const remoteSaysB = `{"model":"jev-1.13", "answers":{"q":{"type":"choice","choice":"b","confidence":0.80,` +
	`"probabilities":{"a":0.10,"b":0.90}}}, "usage":{"input_tokens":7,"output_tokens":1}}`

// startRemote gives every request the same reply, and returns its URL.
func startRemote(t *testing.T, status int, reply string) string {
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, strings.ReplaceAll(reply, "PATH", r.URL.RequestURI()))
	}))
	t.Cleanup(remote.Close)
	return remote.URL
}

func writeServerFile(t *testing.T, text string) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	testutil.Check(os.WriteFile(path, []byte(text), 0o600))
	return path
}
