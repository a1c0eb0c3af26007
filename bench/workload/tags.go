package workload

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"gavel/bench/internal/record"
)

func (item Item) has(tag string) bool { return slices.Contains(item.tags, tag) }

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
			rows = append(rows, fmt.Sprintf("%q %s %s", item.Key, item.State, must(json.Marshal(item.truths))))
		}
		slices.Sort(rows)
		sum := sha256.Sum256(fmt.Append(nil, rows))
		return &record.Pair{Side: side, Digest: fmt.Sprintf("%x", sum[:8])}
	}
	return nil
}
