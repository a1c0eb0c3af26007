package target

import (
	"errors"
	"fmt"
	"net"
	"net/url"

	"gavel/target/cost"
)

const priceEach = "give each target its own, as in MODEL,hourly=0.10 and URL,preset=jev"

// onePrice refuses a rent beside a price for tokens, which no one target has.
func onePrice(flags cost.Flags) (cost.Price, error) {
	price, err := flags.Resolve()
	if err == nil && price.IsMachine() && price.IsAPI() {
		const message = "the price is both a machine's rent and an API's price for tokens, and a target has one; "
		return price, errors.New(message + priceEach)
	}
	return price, err
}

// assignPrice hands the command's price to the targets that have none, if it can
// only be theirs: a rent is one machine's, and a price for tokens one API's.
func (d Defaults) assignPrice(targets []Target) error {
	price, err := onePrice(d.Price)
	if err != nil || !d.Price.IsSet() {
		return err
	}
	first := -1
	for i, t := range targets {
		if t.Price != (cost.Price{}) {
			continue
		}
		switch {
		case price.IsAPI() && t.IsLocal():
			return fmt.Errorf("the price is an API's, and %s runs on this machine; %s", t.Source, priceEach)
		case first < 0:
			first = i
		case price.IsAPI() || t.machine() != targets[first].machine():
			return fmt.Errorf("the price could belong to target %d or to target %d; %s", first+1, i+1, priceEach)
		}
		targets[i].Price = price
	}
	return nil
}

// machine is the host that answers, and empty for this one.
func (t Target) machine() string {
	u, err := url.Parse(t.Source)
	if t.IsLocal() || err != nil || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() {
		return ""
	}
	return u.Hostname()
}
