package bulk

import (
	"fmt"
	"math"

	"gavel/internal/plain"
	"gavel/target/cost"
)

// Bill is what a job's answers cost, whichever run got them.
type Bill struct {
	// Rows counts those with an answer, of which Resumed are from earlier runs. Failed got none.
	Rows, Resumed, Failed int
	// Seconds is the time spent asking.
	Seconds float64

	price cost.Price
	// Each sum is NaN if any reply lacked its figure.
	inputTokens, outputTokens, charge float64
}

func (b *Bill) add(r *Result) {
	b.Rows++
	b.Seconds += r.Seconds
	b.inputTokens += orNaN(r.InputTokens)
	b.outputTokens += orNaN(r.OutputTokens)
	b.charge += orNaN(r.Charge)
}

func orNaN(figure *float64) float64 {
	if figure == nil {
		return math.NaN()
	}
	return *figure
}

// String gives the cost and its basis, or says why it is unknown.
func (b Bill) String() string {
	switch {
	case b.Rows == 0:
		return plain.Dollars(0)
	case !math.IsNaN(b.charge):
		return b.describe(b.charge, "as the target reports")
	case b.price.IsMachine():
		return b.describe(b.price.Machine(b.Seconds, 1)/1000, "at "+b.price.String())
	case !b.price.IsAPI():
		return "unknown; give a price, such as --hourly 0.10 or --preset jev"
	}
	outputTokens := b.outputTokens
	if b.price.Output == 0 {
		outputTokens = 0
	}
	dollars := b.price.Tokens(b.inputTokens, outputTokens)
	if math.IsNaN(dollars) {
		return "unknown, since the target does not count its tokens"
	}
	return b.describe(dollars, "at "+b.price.String())
}

func (b Bill) describe(dollars float64, basis string) string {
	perThousand := 1000 * dollars / float64(b.Rows)
	return fmt.Sprintf("%s, or %s for 1,000 rows, %s", plain.Dollars(dollars), plain.Dollars(perThousand), basis)
}
