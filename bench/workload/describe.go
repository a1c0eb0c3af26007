package workload

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"gavel/bench/internal/record"
	"gavel/dataset"
	"gavel/model/tree"
)

// Describe returns the workload's entry in a result file.
func (w *Workload) Describe() record.Workload {
	digest := sha256.New()
	digest.Write(w.RequestJSON)
	if w.RequestJSON == nil {
		digest.Write(tree.JSON(tree.Without(w.Request, "state")))
	}
	for _, item := range w.Items(0) {
		fmt.Fprintf(digest, "\n%s %s", item.Key, item.State)
		if w.byQuestion {
			digest.Write(must(json.Marshal(w.truths(item)))) // Their numbers came from JSON.
		} else if item.Label() != nil {
			fmt.Fprintf(digest, " %q", *item.Label())
		}
		if w.Varied {
			digest.Write(tree.JSON(item.QuestionSet.Request))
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
		entry.Questions = describeQuestions(w.QuestionSet)
	case !w.Varied:
		entry.Options = w.Questions[0].Labels
	}
	return entry
}

// DescribeItem returns the part of an attempt that says what was asked, and what is right.
func (w *Workload) DescribeItem(item Item) record.Attempt {
	sum := sha256.Sum256(append(tree.JSON(tree.Without(item.QuestionSet.Request, "state")), item.State...))
	attempt := record.Attempt{
		ID: item.ID, Digest: fmt.Sprintf("%x", sum[:8]), Truths: w.truths(item), Hard: item.has(record.HardTag),
	}
	if !w.byQuestion {
		attempt.Expected = item.Label()
	}
	if item.Call != nil {
		attempt.Logged = record.UsageOf(item.Call.Reply)
	}
	if w.ownQuestions {
		attempt.Questions = describeQuestions(item.QuestionSet)
	} else if w.Varied {
		attempt.Options = item.QuestionSet.Questions[0].Labels
	}
	return attempt
}

// truths is nil unless every question is scored.
func (w *Workload) truths(item Item) (truths []record.Truth) {
	if !w.byQuestion {
		return nil
	}
	for i, label := range item.Labels {
		truths = append(truths, record.Truth{Label: label})
		if item.Golds != nil {
			truths[i].Gold, truths[i].Level = item.Golds[i].Probabilities, item.Golds[i].Score
		}
	}
	return truths
}

func describeQuestions(set *dataset.QuestionSet) (questions []record.Question) {
	for _, q := range set.Questions {
		questions = append(questions, record.Question{ID: q.ID, Type: q.Type, Options: q.Labels})
	}
	return questions
}

func (item Item) has(tag string) bool { return slices.Contains(item.Tags, tag) }

func (w *Workload) describeHard() *record.Hard {
	var hard record.Hard
	for _, item := range w.Items(0) {
		if item.has(record.HardTag) {
			hard.Items++
			hard.ModelLabelled = hard.ModelLabelled || item.has(record.JuryTag)
		}
	}
	if hard.Items == 0 {
		return nil
	}
	return &hard
}

// describePair is nil unless every row is of one side. Neither the seed nor the limit changes its digest.
func (w *Workload) describePair() *record.Pair {
	for _, side := range []string{record.SimilarTag, record.RandomTag} {
		if slices.ContainsFunc(w.pool, func(item Item) bool { return !item.has(side) }) {
			continue
		}
		var rows []string
		for _, item := range w.pool {
			rows = append(rows, fmt.Sprintf("%q %s %s", item.Key, item.State, must(json.Marshal(w.truths(item)))))
		}
		slices.Sort(rows)
		sum := sha256.Sum256(fmt.Append(nil, rows))
		return &record.Pair{Side: side, Digest: fmt.Sprintf("%x", sum[:8])}
	}
	return nil
}
