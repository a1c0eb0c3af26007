package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestOnlyItsOwnAnswerOrARetryableRefusalPasses(t *testing.T) {
	const own = `{"answers": {"q0.0": {"probabilities": {"a": 0.25, "b": 0.75}}}, "usage": {"input_tokens": 9}}`
	type response struct {
		status           int
		retryAfter, body string
	}
	next := make(chan response, 1)
	fake := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		r := <-next
		w.Header().Set("Retry-After", r.retryAfter)
		w.WriteHeader(r.status)
		_, _ = io.WriteString(w, r.body)
	}))
	defer fake.Close()
	s := &soak{options: options{tolerance: 1e-4}, server: &server{address: fake.Listener.Addr().String(), client: fake.Client()}}
	next <- response{200, "", own}
	p, err := s.newProbe(t.Context(), newCall(0, 5, 1))
	if err != nil {
		t.Fatal(err)
	}
	for r, passes := range map[response]bool{
		{200, "", own}: true, {529, "1", ""}: true, {529, "", ""}: false, {500, "1", own}: false, {400, "", ""}: false,
		{200, "", strings.Replace(own, "0.25", "0.251", 1)}: false,
		{200, "", strings.Replace(own, "q0.0", "q1.0", 1)}:  false,
		{200, "", strings.Replace(own, "9", "8", 1)}:        false,
	} {
		next <- r
		var got tally
		if s.check(t.Context(), p, &got); (got.wrong == 0) != passes {
			t.Errorf("%v gave %v", r, got.firstWrong)
		}
	}
}

func TestEachTargetAllowsItsValueAndNoMore(t *testing.T) {
	for _, c := range []struct {
		// One answer is so slow, and one refusal, among 100 answers and so many refusals.
		answer, refusal  time.Duration
		refusals, missed int
	}{
		{clientTimeout, quickRefusal, 10, 0},
		{clientTimeout + 1, quickRefusal, 10, 1},
		{0, quickRefusal + 1, 999, 1},
		{0, slowestRefusal, 1000, 0},
		{0, slowestRefusal + 1, 1000, 1},
	} {
		var s soak
		s.holdTallies(&tally{
			answered: append(make([]time.Duration, 99), c.answer),
			refused:  append(make([]time.Duration, c.refusals-1), c.refusal),
		})
		if len(s.missed) != c.missed {
			t.Errorf("%+v gave %v", c, s.missed)
		}
	}
}
