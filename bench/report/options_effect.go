package report

import "gavel/bench/internal/record"

// optionsEffect compares a result with the same target's on a workload that has the same
// questions, and other options.
type optionsEffect struct {
	// Workload is that other one.
	Workload string `json:"workload"`
	shift
}

// optionsContrast is a way in which the options of two workloads differ.
type optionsContrast struct {
	// title heads the table, and finding the finding. from and to name the two sides in the table.
	title, finding, from, to string
	// sentence takes the target, and its accuracy on each side, the baseline last.
	sentence string
	// pairs reports whether a section is the baseline of another.
	pairs  func(s, baseline *section) bool
	effect func(*result) **optionsEffect
}

var optionsContrasts = []optionsContrast{{
	title: "Similar against random options", finding: "Similar options", from: "random", to: "similar",
	sentence: "%s is at %s among similar options, and at %s among random ones.",
	pairs: func(s, baseline *section) bool {
		return s.hasSimilarOptions() && baseline.Pair != nil &&
			*baseline.Pair == record.Pair{Side: record.RandomTag, Digest: s.Pair.Digest}
	},
	effect: func(r *result) **optionsEffect { return &r.VersusRandom },
}, {
	title: "Names against descriptions", finding: "Names", from: "descriptions", to: "names",
	sentence: "%s is at %s on the real names alone, and at %s on aliases with descriptions.",
	pairs:    inStyle("names"),
	effect:   func(r *result) **optionsEffect { return &r.NamesVersusDescriptions },
}, {
	title: "Names and descriptions against descriptions", finding: "Names too", from: "descriptions", to: "both",
	sentence: "%s is at %s on the real names with descriptions, and at %s on aliases with descriptions.",
	pairs:    inStyle("both"),
	effect:   func(r *result) **optionsEffect { return &r.BothVersusDescriptions },
}}

// inStyle pairs built-in workloads, whose items have the same text wherever their credit is the same.
func inStyle(style string) func(s, baseline *section) bool {
	return func(s, baseline *section) bool {
		return s.Name == record.StyledName(baseline.Name, style) && s.Credit != "" && s.Credit == baseline.Credit
	}
}

func (s *section) hasSimilarOptions() bool { return s.Pair != nil && s.Pair.Side == record.SimilarTag }

// contrastOptions gives each result its effects, against the first of the sections that is a baseline for it.
func (s *section) contrastOptions(sections []*section) {
	for _, c := range optionsContrasts {
		for _, baseline := range where(sections, func(other *section) bool { return c.pairs(s, other) }) {
			for _, r := range s.Results {
				twin := baseline.counterpart(r)
				if twin == nil || *c.effect(r) != nil {
					continue
				}
				change := newShift(meansByItem(twin.attempts, shareRight), meansByItem(r.attempts, shareRight))
				if change != nil {
					*c.effect(r) = &optionsEffect{baseline.Name, *change}
				}
			}
		}
	}
	if s.hasSimilarOptions() && s.has(func(r *result) bool { return r.VersusRandom == nil }) {
		s.note("To see what similar options cost, run the same target on the workload with random options, " +
			"and report both.")
	}
}

// counterpart finds r's target in this section. A name that two runs share will do if no other run has it in either.
func (s *section) counterpart(r *result) *result {
	sameRun := func(other *result) bool { return other.Load == r.Load && other.Target == r.Target }
	sameName := func(other *result) bool { return other.Load == r.Load && other.entry.Name == r.entry.Name }
	if found := where(s.Results, sameRun); len(found) == 1 {
		return found[0]
	}
	if found := where(s.Results, sameName); len(found) == 1 && len(where(r.section.Results, sameName)) == 1 {
		return found[0]
	}
	return nil
}

func (c optionsContrast) applies(r *result) bool { return *c.effect(r) != nil }

func (c optionsContrast) row(p *part, r *result) {
	if c.applies(r) {
		p.rowOf(r, c.title).shift((*c.effect(r)).shift, c.from, c.to, "better", "worse")
	}
}

func (c optionsContrast) conclude(r *result) finding {
	e := *c.effect(r)
	f := finding{Title: c.finding, P: &e.P}
	f.Text.add(c.sentence+" %s", r.Target, percent(e.To), percent(e.From), e.reading())
	return f
}
