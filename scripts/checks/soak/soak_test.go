package main

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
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
	s := &server{url: fake.URL, client: fake.Client()}
	next <- response{200, "", own}
	p, err := newProbe(t.Context(), s, 0, 5, 1)
	if err != nil {
		t.Fatal(err)
	}
	for r, passes := range map[response]bool{
		{200, "", own}: true, {529, "1", ""}: true, {529, "", ""}: false, {500, "1", own}: false,
		{200, "", strings.Replace(own, "0.25", "0.251", 1)}: false,
		{200, "", strings.Replace(own, "q0.0", "q1.0", 1)}:  false,
		{200, "", strings.Replace(own, "9", "8", 1)}:        false,
	} {
		next <- r
		if err := p.check(t.Context(), s, 1e-4); (err == nil || errors.Is(err, errRefused)) != passes {
			t.Errorf("%v gave %v", r, err)
		}
	}
}

func TestGrowingMemoryFails(t *testing.T) {
	if err := checkFlat([]float64{10, 40, 50, 52, 49, 51, 53, 50}); err != nil {
		t.Error(err)
	}
	if checkFlat([]float64{40, 44, 48, 52, 56, 60, 64, 68}) == nil {
		t.Error("steady growth passed")
	}
}
