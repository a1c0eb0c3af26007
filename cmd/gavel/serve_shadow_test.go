package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/tiny"
)

func TestServeShadowsAURL(t *testing.T) {
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	received := make(chan string, 1)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := string(testutil.Must(io.ReadAll(r.Body)))
		key := r.Header.Get("Authorization")
		received <- strings.Join([]string{key, r.Header.Get("X-Request-Id"), r.Header.Get("traceparent"), body}, "|")
		if strings.Contains(body, "refuse") {
			w.WriteHeader(http.StatusPaymentRequired)
			fmt.Fprintf(w, `{"detail": "no credit for %s"}`, key)
			return
		}
		fmt.Fprint(w, remoteSaysB)
	}))
	defer remote.Close()
	t.Setenv("REMOTE_KEY", "own-SECRET")
	decisions := filepath.Join(t.TempDir(), "decisions.jsonl")
	s := startServer(t, "m="+tinyLaya, "--fallback", remote.URL+",key-env=REMOTE_KEY", "--shadow", "--decision-log", decisions)

	asked := `{ "model": "jev-1.13",` + teamRequest("Late.", "Which team?")[1:]
	got := s.post(asked, "Authorization: Bearer callers-SECRET", "X-Request-Id: r1", "traceparent: "+trace)
	if sent := <-received; got.body != remoteSaysB || sent != "Bearer own-SECRET|r1|"+trace+"|"+asked {
		t.Errorf("the fallback got %s, and the caller %s", sent, got.body)
	}
	got = s.post(`{"model":"m",` + teamRequest("refuse", "Which team?")[1:])
	if sent := <-received; got.status != 402 || !strings.Contains(got.body, "no credit") || !strings.Contains(sent, "jev-latest") {
		t.Errorf("the fallback got %s, and the caller %+v", sent, got)
	}
	remote.Close()
	if down := s.post(asked); down.status != http.StatusBadGateway {
		t.Errorf("with the fallback down, got %+v", down)
	}

	s.stop()
	logged := string(testutil.Must(os.ReadFile(decisions)))
	if strings.Count(logged, "\n") != 3 || strings.Count(logged, `"shadow":{"model":"m"`) != 1 {
		t.Errorf("the decision log has:\n%s", logged)
	}
	if strings.Contains(got.body+logged+s.log(), "SECRET") {
		t.Errorf("a key is in one of:\n%s\n%s\n%s", got.body, logged, s.log())
	}
}

func TestServeShadowsOneOfItsOwnModelsAndLoadsItOnce(t *testing.T) {
	s := startServer(t, tinyLaya, "big="+tiny.Dir("kev-qwen35"), "--fallback", "big", "--shadow")
	got := s.post(teamRequest("Late.", "Which team?"))
	if got.at("answers", "q", "x_answered_by") != "big" || strings.Count(s.log(), "Serving") != 2 {
		t.Errorf("got %s, after:\n%s", got.body, s.log())
	}
}
