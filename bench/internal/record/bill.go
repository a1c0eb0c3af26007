package record

import (
	"cmp"

	"gavel/target/cost"
)

// Bill is what an API took for a reply: its own figure, or else the ListPrice.
func Bill(r Reply, price cost.Price) (dollars float64, isKnown bool) {
	if r.Charge != nil {
		return *r.Charge, true
	}
	return ListPrice(r, price)
}

// ListPrice is that of a reply's tokens, with none of them cached.
func ListPrice(r Reply, price cost.Price) (dollars float64, isKnown bool) {
	if !price.IsAPI() || r.InputTokens == nil || r.OutputTokens == nil && price.Output > 0 {
		return 0, false
	}
	return price.Tokens(*r.InputTokens, *cmp.Or(r.OutputTokens, new(0.0))), true
}
