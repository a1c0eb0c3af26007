package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// changesShown keeps a table short. JSON has them all.
const changesShown = 20

// repeat is one pass over the questions.
type repeat struct {
	// Number counts from 1.
	Number   int       `json:"repeat"`
	Attempts int       `json:"attempts"`
	Accuracy *accuracy `json:"accuracy"`
	SQL      *accuracy `json:"sql_accuracy,omitempty"`
	// Changed counts the answers that differ from their question's first valid one.
	Changed int `json:"changed_from_first"`
}

// change is a question whose valid answers differ between repeats.
type change struct {
	ID       string  `json:"id"`
	Question string  `json:"question,omitempty"`
	Expected *string `json:"expected"`
	// Answers has one for each repeat, which is empty where there was none.
	Answers []string `json:"answers"`
}

func (r *result) measureRepeats() {
	passes := 0
	for _, a := range r.attempts {
		passes = max(passes, a.Repeat+1)
	}
	if passes < 2 {
		return
	}
	for pass := range passes {
		attempts := where(r.attempts, func(a attempt) bool { return a.Repeat == pass })
		r.Repeats = append(r.Repeats, repeat{
			Number: pass + 1, Attempts: len(attempts), Accuracy: accuracyOf(decisionsOf(attempts)),
			SQL: accuracyBy(where(attempts, hasGoldSQL), sqlIsRight),
		})
	}
	for _, attempts := range byItem(inOrder(r.valid)) {
		if len(attempts) > 1 {
			r.findChanges(attempts)
		}
	}
}

// findChanges takes the valid attempts at one item, in order.
func (r *result) findChanges(attempts []attempt) {
	first := attempts[0]
	differs := func(a attempt) bool { return !slices.Equal(a.Answers, first.Answers) }
	tally(&r.Changed, slices.ContainsFunc(attempts, differs))
	for i, d := range first.Decisions {
		answers := make([]string, len(r.Repeats))
		changed := false
		for _, a := range where(attempts, func(a attempt) bool { return i < len(a.Answers) }) {
			answers[a.Repeat] = a.Answers[i]
			if a.Answers[i] != d.Answer {
				r.Repeats[a.Repeat].Changed++
				changed = true
			}
		}
		if changed {
			r.Changes = append(r.Changes, change{first.ID, d.ID, d.Label, answers})
		}
	}
}

func repeatRows(p *part, r *result) {
	for _, pass := range r.Repeats {
		t := p.rowOf(r, "Each repeat")
		t.count("repeat", pass.Number)
		t.count("attempts", pass.Attempts)
		t.add(r.section.terms.right, known(pass.Accuracy, accuracy.right))
		t.add(r.section.terms.accuracy, known(pass.Accuracy, accuracy.percent))
		t.count("changed from the first", pass.Changed)
		if r.section.IsAgent() {
			t.add("SQL right", known(pass.SQL, accuracy.percent))
		}
	}
}

func changeRows(p *part, r *result) {
	title := "Answers that changed between repeats"
	if r.section.has(func(r *result) bool { return len(r.Changes) > changesShown }) {
		title += fmt.Sprintf(": the first %d; --format json has all", changesShown)
	}
	for _, c := range r.Changes[:min(len(r.Changes), changesShown)] {
		answers := each(c.Answers, func(answer string) string { return cmp.Or(answer, none) })
		t := p.rowOf(r, title)
		t.text("id", c.ID)
		t.text("question", cmp.Or(c.Question, none))
		t.text(r.section.terms.expected, cmp.Or(orZero(c.Expected), none))
		t.text("answers, by repeat", strings.Join(answers, ", "))
	}
}
