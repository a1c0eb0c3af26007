package calibrate

import (
	"fmt"
	"strings"

	"gavel/internal/plain"
)

// withoutUnfittable leaves out a log's questions that cannot be fitted, unless that is all of them, and
// says so. A log has questions that were asked once, and unlike a table it is not the user's to correct.
func (c Config) withoutUnfittable() (kept Config, note string) {
	if !c.FromLog {
		return c, ""
	}
	kept = c
	kept.Examples = nil
	var leftOut []string
	for _, indices := range c.byQuestion() {
		if c.checkQuestion(indices) != nil {
			leftOut = append(leftOut, c.Examples[indices[0]].question().ID)
			continue
		}
		for _, i := range indices {
			kept.Examples = append(kept.Examples, c.Examples[i])
		}
	}
	if kept.Examples == nil || leftOut == nil {
		return c, ""
	}
	ids := plain.Line(plain.Shorten(strings.Join(leftOut, ", "), 200))
	return kept, fmt.Sprintf("Left out %s question(s) with too few calls or options to fit: %s.\n",
		plain.Count(len(leftOut)), ids)
}
