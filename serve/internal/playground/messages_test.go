//go:build browser

package playground

import (
	"slices"
	"strings"
)

func checkErrorsEnd(p tab, s *server) {
	wantGone := func(cause string) {
		p.Helper()
		wantEqual(p, "error after fixing "+cause, p.Texts("#error *, [aria-invalid]"), []string{})
	}
	p.Fill(question(1, option(3, ".label")), "billing")
	p.ask()
	p.Fill("#state", strings.Repeat("The parcel is late again. ", 80))
	p.WantText("#error", "Two options have the label “billing”")
	p.Fill(question(1, option(3, ".label")), "account")
	wantGone("a label")

	p.Choose("#overflow", "error")
	p.ask()
	p.Click(radio("python"))
	p.WantText("#error", "tokens")
	p.Fill("#state", "Late.")
	wantGone("the length")

	s.loading.Store(true)
	p.ask()
	p.WantText("#error", "loading")
	s.loading.Store(false)
	p.WaitFor(`document.querySelector("#error:empty") && document.querySelector("#connection:empty")`)
}

func checkPositions(p tab, _ *server) {
	p.Click(radio("json"))
	p.Fill("#state", "\n\n  {\"a\": 1 \"b\": 2}")
	p.ask()
	p.WantText("#error", "line 3 column 11")
	p.Fill("#state", "\n\n\n  {\"a\": 1 \"b\": 2}")
	p.WantText("#error", "line 4 column 11")

	// Only the server refuses half a character, and it counts the lines of the body.
	p.Fill("#state", `{"note": "\ud83d"}`)
	p.ask()
	p.WantText("#error", `state.note: the \u escape is half`)
}

func checkFieldNames(p tab, _ *server) {
	p.Fill(question(2, option(2, ".label")), "calm")
	p.ask()
	p.WantText("#error", "Two levels have the label “calm”")
	p.Click(radio("Routing"))
	p.Fill(".id", "which one?")
	for range 4 {
		p.Click(option(1, ".remove"))
	}
	p.ask()
	p.WantText("#error", "Question “which one?”: a choice question has 0 options")
	p.Click(".question > .row .remove")
	p.ask()
	wantEqual(p, "mentions of the field", strings.Count(p.Texts("#error")[0], "questions:"), 1)
}

func checkAdvice(p tab, s *server) {
	policies := eval[[]string](p, `fetch("openapi.json").then((reply) => reply.json()).then(({components}) =>
		Object.values(components.schemas).flatMap((schema) => schema.properties?.overflow?.enum ?? []))`)
	offered := p.Texts("#overflow")[0]
	if len(policies) == 0 || slices.ContainsFunc(policies, func(policy string) bool { return !strings.Contains(offered, policy) }) {
		p.Errorf("the page offers %q, and the server takes %q", offered, policies)
	}
	for _, field := range []string{"overflow", "max_len", "head_max_len", "orders"} {
		p.WantText("form label", field)
	}
	if p.Failed() {
		return
	}

	p.Click(radio("Routing"))
	p.Choose("#overflow", "error")
	p.Fill("[name=head_max_len]", "20")
	p.ask()
	p.WantText("#error", "head_max_len")
	p.Fill("[name=head_max_len]", "1e2")
	p.ask()
	p.WantFocus("[name=head_max_len][aria-invalid]")
	p.Fill("[name=head_max_len]", "190")
	p.Fill("[name=max_len]", "250")
	p.Fill("[name=orders]", "2")
	p.ask()
	p.WantText("#status", "Answered")
	if body := compact(p, s.takeBody()); !strings.Contains(body, `"max_len":250,"head_max_len":190,"orders":2,`) {
		p.Errorf("the body is %s", body)
	}
}
