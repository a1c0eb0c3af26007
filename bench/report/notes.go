package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/internal/stats"
	"gavel/target/endpoint"
)

func (s *section) note(format string, args ...any) {
	s.Notes = appendNew(s.Notes, fmt.Sprintf(format, args...))
}

// annotate says what the reader should do, or should not conclude from the tables.
func (s *section) annotate() {
	if s.Hard != nil && s.Hard.ModelLabelled {
		s.note("The hard %ss are model-labelled: a jury of chat models had a part in choosing them.", s.terms.item)
	}
	s.annotateAgents(where(s.Results, isAgent))
	if s.has(isUnfaithful) {
		s.note("%s", faithfulMeans)
	}
	for _, b := range s.BreakEvens {
		s.note("%s", b)
	}
	for _, r := range s.Results {
		s.annotateResult(r)
	}
}

func (s *section) annotateAgents(agents []*result) {
	for _, r := range agents {
		failed := where(r.attempts, func(a attempt) bool { return a.Episode.Verdict == record.GoldFailed })
		if len(failed) > 0 {
			s.note("A gold query that fails makes every answer wrong, as in BIRD. One is that of question %s.",
				failed[0].ID)
		}
	}
	for _, r := range where(agents, both(isRouted, hasCost)) {
		if by := r.Routing; by.Dollars == nil {
			s.note("The cost of %s leaves out the router, %s, which has no price to apply.", r.Target, by.Name)
		} else if isMachine(r) {
			s.note("The cost of %s is its machine's alone. Add the router's part if %s runs on another.",
				r.Target, by.Name)
		}
	}
}

func (s *section) annotateResult(r *result) {
	name := r.label
	if r.Attempts < r.Planned {
		s.note("%s is incomplete: %d of %d attempts.", name, r.Attempts, r.Planned)
	}
	failed := where(r.attempts, func(a attempt) bool { return !a.IsValid() })
	if len(failed) > 0 {
		s.note("First failure of %s: %s", name, plain.Shorten(failed[0].Error, 160))
	}
	if slices.ContainsFunc(r.attempts, func(a attempt) bool { return a.Retries > 0 }) {
		s.note("%s was asked again after failures, which its figures leave out. "+
			"Its times include any retries within a sitting.", name)
	}
	if r.Drift != nil && len(s.Results) > 1 && isRounded(r.distributions()) {
		s.note("%s rounds its probabilities, so logit errors against it "+
			"use only the options of probability %g or more.", name, stats.RoundedFloor)
	}
	if r == s.reference && r.Drift != nil && r.Drift.Copies > 0 && r.Drift.Verdict == noVerdict {
		s.note("Drift leaves out the requests that repeat an earlier one: %s.", plain.Count(r.Drift.Copies))
	}
	if r.Cached > 0 {
		s.note("%s answered %d requests from its cache, which flatters its times.", name, r.Cached)
	}
	if r.Clock == endpoint.ClockWithoutTokenising && len(s.Results) > 1 {
		s.note("%s times its model alone, so compare it by client time: its tokenising counts as overhead.", r.Target)
	}
	if timed := len(where(r.valid, isTimed)); timed > 0 && timed < r.Valid {
		s.note("%s gave a server time on only %d of %d valid replies.", name, timed, r.Valid)
	}
	if r.Cost == nil && r.Fallback == nil && r.Valid > 0 && (r.Price.IsMachine() || r.Price.IsAPI()) {
		s.note("%s has a price, but reported no server time or tokens to apply it to.", name)
	}
	first := r.peers()[0]
	if !s.IsAgent() && r.InputTokens != nil && first.InputTokens != nil &&
		math.Abs(*r.InputTokens-*first.InputTokens) > 0.01**first.InputTokens {
		s.note("%s and %s count different input tokens: if they run the same model, they did different work.",
			r.Target, first.Target)
	}
}

// models names what answered for a target, and what a server was asked for if
// that differs. A model that the run served answers to a placeholder.
func (r *run) models(t record.Target) (parts []string) {
	var answered []string
	for _, a := range where(r.attempts, func(a attempt) bool { return a.Target == t.Name }) {
		answered = appendNew(answered, a.Model)
	}
	if answered != nil {
		parts = append(parts, "model "+series(answered))
	}
	if t.IsURL() && !slices.Contains(answered, t.Model) {
		parts = append(parts, "asked for "+t.Model)
	}
	return parts
}

func (r *run) describe() runText {
	h := r.Header
	heading := fmt.Sprintf("%s: %s, gavel %s, %s, %d cores, %s, %s; seed %d, repeat %d, time-out %g s",
		r.File, h.Started.Format("2006-01-02 15:04 MST"), h.Gavel, h.Hardware.CPU, h.Hardware.Cores,
		machine.Size(h.Hardware.Memory), h.Hardware.System,
		h.Settings.Seed, h.Settings.Repeat, h.Settings.TimeoutSeconds)
	if limits := h.Settings.Agent; limits != (record.AgentLimits{}) {
		heading += fmt.Sprintf("; at most %d turns, %s tokens, %s characters a result and %g s a query",
			limits.Turns, plain.Count(limits.Tokens), plain.Count(limits.ResultChars), limits.SQLSeconds)
	}
	if h.Settings.Calibrations != nil {
		heading += "; calibrated with " + series(h.Settings.Calibrations)
	}
	if r.Total != nil {
		heading += "; " + dollars(*r.Total) + " in all"
	}
	if r.Torn {
		heading += "; its unfinished last line is left out"
	}
	return runText{heading, each(h.Servers(), r.describeServer)}
}

func (r *run) describeServer(t *record.Target) string {
	parts := []string{t.Source}
	if t == r.Header.Router {
		parts = append(parts, fmt.Sprintf("the router, with a list of %d", r.Header.Settings.Shortlist))
	} else {
		parts = append(parts, r.models(*t)...)
	}
	facts := map[string]string{"extra": string(t.Extra), "hardware": t.Hardware, "price": t.Price.String()}
	maps.Copy(facts, t.Flags)
	maps.Copy(facts, t.Server)
	delete(facts, "fingerprint") // It is for programs, which find it in the JSON.
	if t.Gavel != r.Header.Gavel {
		facts["measured by gavel"] = t.Gavel
	}
	for _, key := range slices.Sorted(maps.Keys(facts)) {
		if facts[key] != "" && facts[key] != t.Source {
			parts = append(parts, key+" "+facts[key])
		}
	}
	return t.Name + ": " + strings.Join(parts, ", ")
}
