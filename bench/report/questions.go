package report

import (
	"cmp"
	"maps"
	"slices"

	"gavel/bench/internal/record"
	"gavel/internal/stats"
	"gavel/model"
)

const (
	// mostQuestions is how many of the rows' own questions get figures of their own.
	// Beyond it each has too few answers, and they are grouped by type.
	mostQuestions = 40
	// widestMatrix is the most labels that still read as a grid.
	widestMatrix = 10
)

// topic names the questions that are scored together. ID is empty for a whole type.
type topic struct {
	ID   string     `json:"id"`
	Type model.Type `json:"type"`
}

// questionResult is one result's figures on one topic.
type questionResult struct {
	topic
	metrics
	Drift *stats.Drift `json:"drift,omitempty"`
}

func (t topic) compare(other topic) int {
	return cmp.Or(cmp.Compare(t.ID, other.ID), cmp.Compare(t.Type, other.Type))
}

func (s *section) topicOf(q record.Question) topic {
	if s.byType {
		return topic{Type: q.Type}
	}
	return topic{q.ID, q.Type}
}

func (s *section) name(t topic) string { return t.nameAmong(s.topics) }

// nameAmong has the type too, where rows give one id to questions of several.
func (t topic) nameAmong(topics []topic) string {
	if t.ID != "" && slices.ContainsFunc(topics, func(other topic) bool { return other.ID == t.ID && other != t }) {
		return t.ID + " (" + string(t.Type) + ")"
	}
	return cmp.Or(t.ID, string(t.Type))
}

func (s *section) groupByTopic(decisions []decision) map[topic][]decision {
	groups := map[topic][]decision{}
	for _, d := range decisions {
		groups[s.topicOf(d.Question)] = append(groups[s.topicOf(d.Question)], d)
	}
	return groups
}

// measureQuestions gives every result an entry for each of the section's topics, in their order.
func (s *section) measureQuestions() {
	if !s.ByQuestion() {
		return
	}
	var all []decision
	for _, r := range s.Results {
		all = append(all, decisionsOf(r.attempts)...)
	}
	s.byType = s.OwnQuestions && len(s.groupByTopic(all)) > mostQuestions
	groups := s.groupByTopic(all)
	for _, q := range s.Questions {
		s.topics = append(s.topics, s.topicOf(q))
	}
	if s.OwnQuestions {
		s.topics = slices.SortedFunc(maps.Keys(groups), topic.compare)
	}
	for _, r := range s.Results {
		own := s.groupByTopic(decisionsOf(r.attempts))
		for _, t := range s.topics {
			m := newMetrics(s.Workload, own[t], matrixLabels(groups[t]))
			r.Questions = append(r.Questions, &questionResult{topic: t, metrics: m})
		}
	}
}

// matrixLabels is nil where rows bring so many options of their own that a matrix would be all but empty.
func matrixLabels(decisions []decision) (labels []string) {
	for _, d := range decisions {
		for _, option := range d.Options {
			if !slices.Contains(labels, option) {
				labels = append(labels, option)
			}
		}
		if len(labels) > max(widestMatrix, len(d.Options)) {
			return nil
		}
	}
	return labels
}
