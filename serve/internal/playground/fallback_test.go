//go:build browser

package playground

import (
	"net/http"
	"net/http/httptest"

	"gavel/model/tiny"
)

func checkStrictJev(p tab, _ *server) {
	p.ask()
	p.WantText("#status", "Answered by laya")
	wantEqual(p, "answers", p.Texts(".answer .name"), []string{"team", "mood", "refund"})
	p.WantText("#round-trip", "round trip")
	wantEqual(p, "stages", p.Texts("#times *"), []string{})
}

func checkFallback(p tab, s *server) {
	defer s.binary.Store(s.binary.Load())
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusUnauthorized, `{"detail":"no"}`)
	}))
	defer broken.Close()
	working := "large=" + s.binary.Load().String() + ",model=kev"
	askWith := func(flags ...string) {
		first := []string{"small=" + tiny.Dir("laya-english"), "--precision", "fp32", "--fallback-timeout", "1m"}
		s.binary.Store(startBinary(p.T, append(first, flags...)))
		p.ask()
	}

	askWith("--fallback", working, "--fallback-below", "1")
	p.WantText("#status", "Answered by the fallback, large")
	wantEqual(p, "notes", len(p.Texts(".answer .note")), 3)

	// Of two options, the likelier is never under a half.
	askWith("--fallback", working, "--fallback-below", "0.5")
	wantEqual(p, "the note on the noul", p.Texts(".answer:last-child .note"), []string{})

	askWith("--fallback", broken.URL, "--fallback-below", "1")
	p.WantText("#status", "Answered by small")
	p.WantText(".answer .warning", "The fallback failed")
	p.WantText(".answer .warning", "401")

	askWith("--fallback", working, "--fallback-below", "1", "--strict-jev")
	p.WantText("#status", "Answered by the fallback")
	askWith("--fallback", broken.URL, "--fallback-below", "1", "--strict-jev")
	p.WantText("#notices .warning", "3 questions")

	askWith("--fallback", working, "--shadow")
	p.WantText("#status", "Answered by the fallback, large")
}
