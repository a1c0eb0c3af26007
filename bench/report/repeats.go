package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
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
		attempts := where(r.attempts, func(a record.Attempt) bool { return a.Repeat == pass })
		r.Repeats = append(r.Repeats, repeat{
			Number: pass + 1, Attempts: len(attempts), Accuracy: accuracyOf(decisionsOf(attempts)),
			SQL: accuracyBy(where(attempts, hasGoldSQL), sqlIsRight),
		})
	}
	valid := inOrder(where(r.attempts, isValid))
	items := byItem(valid)
	for _, a := range valid {
		if attempts := items[a.Item]; len(attempts) > 1 && a.Key == attempts[0].Key {
			r.findChanges(attempts)
		}
	}
}

// findChanges takes the valid attempts at one item, in order.
func (r *result) findChanges(attempts []record.Attempt) {
	first := attempts[0]
	tally(&r.Changed, slices.ContainsFunc(attempts, func(a record.Attempt) bool {
		return !slices.Equal(a.Answers, first.Answers)
	}))
	for i, d := range first.Decisions {
		answers := make([]string, len(r.Repeats))
		changed := false
		for _, a := range where(attempts, func(a record.Attempt) bool { return i < len(a.Answers) }) {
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

func (s *section) repeatTables() []table {
	t := s.terms()
	header := []string{"repeat", "attempts", t.right, t.accuracy, "changed from the first"}
	if s.IsAgent() {
		header = append(header, "SQL right")
	}
	scores := s.tabulateRows("Each repeat", s.Results, header, func(r *result) (rows [][]string) {
		for _, p := range r.Repeats {
			row := []string{
				plain.Count(p.Number), plain.Count(p.Attempts),
				known(p.Accuracy, countOfRight), known(p.Accuracy, sharePercent), plain.Count(p.Changed),
			}
			if s.IsAgent() {
				row = append(row, known(p.SQL, sharePercent))
			}
			rows = append(rows, row)
		}
		return rows
	})

	title := "Answers that changed between repeats"
	if s.has(func(r *result) bool { return len(r.Changes) > changesShown }) {
		title += fmt.Sprintf(": the first %d; --format json has all", changesShown)
	}
	header = []string{"id", "question", t.expected, "answers, by repeat"}
	changes := s.tabulateRows(title, s.Results, header, func(r *result) (rows [][]string) {
		for _, c := range r.Changes[:min(len(r.Changes), changesShown)] {
			var answers []string
			for _, answer := range c.Answers {
				answers = append(answers, cmp.Or(answer, none))
			}
			expected := cmp.Or(orZero(c.Expected), none)
			rows = append(rows, []string{c.ID, cmp.Or(c.Question, none), expected, strings.Join(answers, ", ")})
		}
		return rows
	})
	changes.TextColumns = len(changes.Header)
	return []table{scores, changes}
}
