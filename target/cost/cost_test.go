package cost

import (
	"math"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"gavel/internal/testutil"
)

// The figures are those of aimultiple.com/agentic-rag.
func TestArticleArithmetic(t *testing.T) {
	for name, c := range map[string]struct {
		estimate Estimate
		want     []string
	}{
		"a100": {Estimate{MeanSeconds: 0.4734}, []string{"100% utilization $0.1250", "10% utilization $1.2503", "Vast.ai, September 2026"}},
		"m4":   {Estimate{MeanSeconds: 0.2006}, []string{"100% utilization $0.0141", "10% utilization $0.1405", "€5.28, about $6.05"}},
		"jev":  {Estimate{InputTokens: 194_882, Attempts: 243}, []string{"API $0.0337"}},
	} {
		c.estimate.Price, c.estimate.Utilizations = testutil.Must(Preset(name)), []float64{1, 0.1}
		var out strings.Builder
		if err := c.estimate.Write(&out); err != nil {
			t.Fatal(err)
		}
		for _, want := range append(c.want, LeftOut) {
			if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
				t.Errorf("%s lacks %q:\n%s", name, want, &out)
			}
		}
	}
}

func TestBreakEven(t *testing.T) {
	// $0.50 an hour buys 10,000 decisions at $0.05 a thousand.
	price := Price{Hourly: 0.25, FX: 2, MinHours: 24}
	got := price.BreakEven(0.18, 0.05)
	if want := "from 10,000 decisions an hour (240,000 a day, 50.0% utilization), and 240,000 in one minimum rental"; got.String() != want {
		t.Errorf("got %q", got)
	}
	if there := price.Machine(0.18, got.Utilization); math.Abs(there-0.05) > 1e-12 {
		t.Errorf("at the break-even the machine costs %v, not the API's 0.05", there)
	}
	if got, want := price.BreakEven(1, 0.05).String(), "at no volume: it would need 10,000 decisions an hour, and serves 3,600"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestMeaninglessFiguresAreRefused(t *testing.T) {
	for want, estimate := range map[string]Estimate{
		"there is no price":   {MeanSeconds: 1},
		"needs its speed":     {Price: Price{Hourly: 1}},
		"keep one":            {Price: Price{Hourly: 1}, MeanSeconds: 1, Throughput: 2},
		"needs their number":  {Price: Price{Input: 1}},
		"tokens need a price": {Price: Price{Hourly: 1}, MeanSeconds: 1, InputTokens: 5},
		"needs a rate":        {Price: Price{Hourly: 1, Currency: "EUR"}, MeanSeconds: 1},
		"needs no rate":       {Price: Price{Hourly: 1, Currency: "USD", FX: 2}, MeanSeconds: 1},
		"holds NaN":           {Price: Price{Hourly: 1, MinHours: math.NaN()}, MeanSeconds: 1},
		"holds -1":            {Price: Price{Hourly: 1, Output: -1}, MeanSeconds: 1},
	} {
		var out strings.Builder
		if err := estimate.Write(&out); err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("want an error with %q, got %v and %q", want, err, &out)
		}
	}
}

func TestAMonthRentsWholeMachines(t *testing.T) {
	euros := Price{Hourly: 0.5, FX: 2, Currency: "EUR"}
	// 730 hours hold 2,628,000 seconds.
	for _, c := range []struct {
		requests, seconds, utilization float64
		want                           Bill
	}{
		{0, 1, 1, Bill{}},
		{1, 0, 1, Bill{730, 1}},
		{26_280_000, 0.1, 1, Bill{730, 1}},
		{26_280_001, 0.1, 1, Bill{1460, 2}},
		{26_280_000, 0.1, 0.1, Bill{7300, 10}},
	} {
		if got := euros.MonthlyRent(c.requests, c.seconds, c.utilization); got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
	var out strings.Builder
	both := Estimate{Price: Price{Hourly: 1, Input: 2}, MeanSeconds: 1, InputTokens: 100, Utilizations: []float64{1}, Monthly: 3e6}
	if err := both.Write(&out); err != nil {
		t.Fatal(err)
	}
	if text := strings.Join(strings.Fields(out.String()), " "); !strings.Contains(text, "$0.2778 2 $1,460.00 API $0.2000 - $600.00") {
		t.Error(text)
	}
	for _, text := range []string{"0", "-5", "0.5", "many", "NaN"} {
		if new(Monthly).Set(text) == nil {
			t.Errorf("--monthly %s was accepted", text)
		}
	}
}

func TestAnHourlyPriceOfZeroIsAMachineThatIsPaidFor(t *testing.T) {
	for line, want := range map[string]string{
		"--hourly 0":                "already paid for",
		"--hourly 0.00":             "100% utilization $0.0000",
		"--hourly 0 --preset jev":   "cheaper than the API at any volume",
		"--hourly 0 --hourly 3.6":   "100% utilization $1.0000",
		"--hourly 0 --preset m4":    "drop it or the preset",
		"--hourly 0 --min-hours 24": "hourly price, above 0",
		"--hourly -1":               "or 0 for a machine",
	} {
		var price Flags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		price.Register(flags)
		estimate := func() (string, error) {
			if err := flags.Parse(strings.Fields(line)); err != nil {
				return "", err
			}
			resolved, err := price.Resolve()
			if err != nil {
				return "", err
			}
			e := Estimate{Price: resolved, MeanSeconds: 1, Utilizations: []float64{1}}
			if resolved.IsAPI() {
				e.InputTokens = 100
			}
			var out strings.Builder
			err = e.Write(&out)
			return strings.Join(strings.Fields(out.String()), " "), err
		}
		got, err := estimate()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", line, got, want)
		}
	}
}
