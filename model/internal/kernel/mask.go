package kernel

// span is the keys from one index up to another.
type span struct{ from, to int }

// attentionMask is what each query of a row sees, where tokens have places of their own.
// All heads share it.
type attentionMask struct {
	// A query's spans, in rising order, are those from its start up to the next query's.
	spans  []span
	starts []int
	// runs divide the row where the group changes or the positions do not count on.
	runs []span
}

// find takes a row's places. Only its first length tokens see or are seen.
func (s *attentionMask) find(positions, groups []int32, length, reach int) {
	s.spans, s.starts, s.runs = s.spans[:0], append(s.starts[:0], 0), s.runs[:0]
	for i := range length {
		if i == 0 || groups[i] != groups[i-1] || positions[i] != positions[i-1]+1 {
			s.runs = append(s.runs, span{from: i})
		}
		s.runs[len(s.runs)-1].to = i + 1
	}
	for query := range positions {
		if query < length {
			s.look(positions, groups, query, reach)
		} else {
			s.spans = append(s.spans, span{length, length})
		}
		s.starts = append(s.starts, len(s.spans))
	}
}

func (s *attentionMask) look(positions, groups []int32, query, reach int) {
	for _, run := range s.runs {
		if own, other := groups[query], groups[run.from]; own != 0 && other != 0 && own != other {
			continue
		}
		level := run.from + int(positions[query]-positions[run.from])
		seen, last := span{max(level-reach, run.from), min(level+reach+1, run.to)}, len(s.spans)-1
		switch {
		case seen.from >= seen.to:
		case last >= s.starts[query] && s.spans[last].to == seen.from:
			s.spans[last].to = seen.to
		default:
			s.spans = append(s.spans, seen)
		}
	}
}

// hull covers all that the queries from i up to j see.
func (s *attentionMask) hull(i, j int) (from, to int) {
	from = s.spans[s.starts[i]].from
	for query := i; query < j; query++ {
		from, to = min(from, s.spans[s.starts[query]].from), max(to, s.spans[s.starts[query+1]-1].to)
	}
	return from, to
}

// hideGaps hides the scores that lie between a query's spans.
func (s *attentionMask) hideGaps(scores []float32, query int) {
	spans := s.spans[s.starts[query]:s.starts[query+1]]
	for i, next := range spans[1:] {
		gap := scores[spans[i].to:next.from]
		for key := range gap {
			gap[key] = hiddenScore
		}
	}
}
