package cost

import (
	"errors"
	"math"

	"github.com/spf13/pflag"

	"gavel/internal/plain"
)

// HoursAMonth is a twelfth of a year.
const HoursAMonth = 730

// Bill is the cost of a month.
type Bill struct {
	Dollars float64 `json:"dollars"`
	// Machines is whole, and 0 for an API.
	Machines float64 `json:"machines"`
}

// MonthlyRent is the bill for so many requests of seconds each, on machines that are
// rented for the whole month and work for the share utilization of it at most.
func (p Price) MonthlyRent(requests, seconds, utilization float64) Bill {
	if requests == 0 {
		return Bill{}
	}
	// Rounding must not rent another machine for a load that just fits.
	machines := max(1, math.Ceil(requests*seconds/(HoursAMonth*3600*utilization)-1e-9))
	return Bill{machines * HoursAMonth * p.dollarsPerHour(), machines}
}

// Amount shows cents, or more digits of a bill that is under one.
func (b Bill) Amount() string {
	if b.Dollars > 0 && b.Dollars < 0.01 {
		return plain.Dollars(b.Dollars)
	}
	return "$" + plain.Number(b.Dollars, 2)
}

// MachineCount is a dash where there are none.
func (b Bill) MachineCount() string {
	if b.Machines == 0 {
		return "-"
	}
	return plain.Number(b.Machines, 0)
}

// Monthly is the flag --monthly. It is 0 unless set.
type Monthly float64

// Register declares the flag.
func (f *Monthly) Register(flags *pflag.FlagSet) {
	flags.Var(f, "monthly", "requests a month; adds the monthly bill and the machines needed")
	plain.GroupFlags(flags, heading, "monthly")
}

func (f *Monthly) Type() string   { return "requests" }
func (f *Monthly) String() string { return (*Positive)(f).String() }

func (f *Monthly) Set(text string) error {
	var requests Positive
	if err := requests.Set(text); err != nil || float64(requests) != math.Trunc(float64(requests)) {
		return errors.New("give a whole number of requests above 0, such as 1000000")
	}
	*f = Monthly(requests)
	return nil
}
