package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// IsLabelled reports whether any of the example's questions has a label.
func (e Example) IsLabelled() bool {
	return slices.ContainsFunc(e.Labels, func(label *string) bool { return label != nil })
}

// labelFromColumns matches each question's cells with its options, and returns its part of the note.
func (p *pass) labelFromColumns(rows []Row, examples []Example) (note string, err error) {
	questions := slices.Clone(p.QuestionSet.Questions)
	countsLevels := slices.ContainsFunc(questions, func(q Question) bool { return q.countsLevels() })
	if p.options.FirstLevel != "" && !countsLevels {
		return "", fmt.Errorf("%s: --first-level is for a score whose levels are words; drop it", p.Name)
	}
	note = " and labels from " + quoteAll(p.labels)
	if quoteAll(p.labels) == "" {
		note = " and no labels"
	}
	for i := range questions {
		q := &questions[i]
		has := func(n int) bool {
			return slices.ContainsFunc(rows, func(r Row) bool { return sameNumber(fold(r.labels[i]), strconv.Itoa(n)) })
		}
		q.firstLevel, err = q.findFirstLevel(has, p.options.FirstLevel)
		if err != nil {
			return "", fmt.Errorf("%s%s: %w", p.Name, p.inColumn(i), err)
		}
		if q.firstLevel == 1 {
			note += ", which count from 1" + p.inColumn(i)
		}
	}
	for at, row := range rows {
		example := &examples[at]
		example.Labels = make([]*string, len(questions))
		for i, text := range row.labels {
			if strings.TrimSpace(text) == "" {
				continue
			}
			label, err := questions[i].Match(text)
			if err != nil {
				return "", p.rowFault(row.Line, fmt.Errorf("the label%s %w", p.inColumn(i), err))
			}
			example.Labels[i] = &label
		}
		if !example.IsLabelled() && !p.options.LabelsOptional {
			return "", p.rowFault(row.Line, errors.New("the label is empty"))
		}
	}
	return note, nil
}

// inColumn says which labels are meant, where there are several.
func (p *pass) inColumn(question int) string {
	if len(p.labels) == 1 {
		return ""
	}
	return fmt.Sprintf(" in %q", p.labels[question])
}
