package endpoint

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

// Note is what a server said of one answer, beside its probabilities.
type Note struct {
	// AnsweredBy names the server's fallback, if that gave the answer.
	AnsweredBy string `json:"x_answered_by,omitempty"`
	// FallbackError says why the fallback did not answer a question that was sent to it.
	FallbackError string `json:"fallback_error,omitempty"`
	// Unsure says that the server abstained, or marked the answer as of low confidence.
	Unsure bool `json:"unsure,omitempty"`
	// Threshold is the top probability under which the server abstains, or 0.
	Threshold float64 `json:"threshold,omitempty"`
	// Cut says that the question was answered from a part of its input.
	Cut bool `json:"cut,omitempty"`
}

// Note returns the note on the question at an index, which is zero if there is none.
func (r Reply) Note(question int) Note {
	if question >= len(r.Notes) {
		return Note{}
	}
	return r.Notes[question]
}

func (e *Endpoint) readNotes(body model.Value, header http.Header, questions []dataset.Question, into *Reply) {
	cutIDs := tree.At(body, "usage", "truncated_questions").Items
	// A server that says that it cut, and not where, may have cut any question.
	cutAll := into.Cut != nil && *into.Cut && len(cutIDs) == 0
	shadowed := header.Get("X-Gavel-Shadow")
	notes := make([]Note, len(questions))
	for i, question := range questions {
		answer := tree.At(body, "answers", question.ID)
		listed := slices.ContainsFunc(cutIDs, func(id model.Value) bool { return id.Text == question.ID })
		abstained := tree.At(answer, "x_abstention").Text == "abstained"
		notes[i] = Note{
			AnsweredBy:    e.quote(cmp.Or(tree.At(answer, "x_answered_by").Text, shadowed), longQuote),
			FallbackError: e.quote(tree.At(answer, "x_fallback_error").Text, longQuote),
			Unsure:        abstained || tree.At(answer, "x_low_confidence").Text == "true",
			Threshold:     *cmp.Or(number(answer, "x_abstention_threshold"), new(0.0)),
			Cut:           cutAll || listed,
		}
		if notes[i].AnsweredBy != "" || notes[i].FallbackError != "" {
			into.SentOn++
		}
	}
	if slices.ContainsFunc(notes, func(note Note) bool { return note != Note{} }) {
		into.Notes = notes
	}
	into.SentOn = max(into.SentOn, min(countSentOn(header), len(questions)))
}

// countSentOn adds up a header such as "answered=2, timeout=1", the only mark under --strict-jev.
func countSentOn(header http.Header) (total int) {
	for outcome := range strings.SplitSeq(header.Get("X-Gavel-Fallback"), ",") {
		_, digits, _ := strings.Cut(outcome, "=")
		count, _ := strconv.Atoi(strings.TrimSpace(digits))
		total += count
	}
	return total
}
