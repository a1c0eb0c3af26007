package workload

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"gavel/bench/internal/record"
	"gavel/model/tree"
)

// Digest identifies the request that asks about a state.
func (w *Workload) Digest(state json.RawMessage) string {
	sum := sha256.Sum256(append(tree.JSON(tree.Without(w.Request, "state")), state...))
	return fmt.Sprintf("%x", sum[:8])
}

// Describe returns the workload's entry in a result file.
func (w *Workload) Describe() record.Workload {
	digest := sha256.New()
	digest.Write(w.raw)
	if w.raw == nil {
		digest.Write(tree.JSON(tree.Without(w.Request, "state")))
	}
	for _, item := range w.Items(0) {
		fmt.Fprintf(digest, "\n%s %s", item.Key, item.State)
		if item.Label != nil {
			fmt.Fprintf(digest, " %q", *item.Label)
		}
		if w.byQuestion {
			digest.Write(must(json.Marshal(item.truths))) // Their numbers came from JSON.
		}
		if w.Varied {
			digest.Write(tree.JSON(item.own.Request))
		}
		if q := item.Task; q != nil {
			fmt.Fprintf(digest, " %q %q %q %d", q.Hint, q.SQL, q.Database.Name, q.Database.Bytes)
		}
	}
	entry := record.Workload{
		Name: w.Name, Credit: w.Credit, Digest: fmt.Sprintf("%x", digest.Sum(nil)[:8]), Items: w.Size,
		Hard: w.describeHard(), Pair: w.describePair(), Log: w.log,
	}
	for _, db := range w.Databases {
		entry.Databases = append(entry.Databases, db.Name)
	}
	switch {
	case w.ownQuestions:
		entry.OwnQuestions = true
	case w.byQuestion:
		entry.Questions = w.describeQuestions()
	case !w.Varied:
		entry.Options = w.Questions[0].Labels
	}
	return entry
}

// DescribeItem returns the part of an attempt that says what was asked, and what is right.
func (w *Workload) DescribeItem(item Item) record.Attempt {
	asked := w.For(item)
	attempt := record.Attempt{
		ID: item.ID, Digest: asked.Digest(item.State), Expected: item.Label, Truths: item.truths,
		Hard: item.has(record.HardTag), Logged: item.usage,
	}
	if w.ownQuestions {
		attempt.Questions = asked.describeQuestions()
	} else if w.Varied {
		attempt.Options = asked.Questions[0].Labels
	}
	return attempt
}

func (w *Workload) describeQuestions() (questions []record.Question) {
	for _, q := range w.Questions {
		questions = append(questions, record.Question{ID: q.ID, Type: q.Type, Options: q.Labels})
	}
	return questions
}
