package endpoint

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// factNames maps the fields of gavel and of upstream's servers to one set of names.
var factNames = map[string]string{
	"x_family": "family", "x_source": "source", "x_revision": "revision",
	"x_device": "device", "x_precision": "precision", "x_fingerprint": "fingerprint",

	"run": "source", "base": "base", "device": "device", "backend": "backend", "dtype": "precision",
	"revisions": "revision",
}

// Describe asks the server what it runs. It returns nil where it does not say.
func (e *Endpoint) Describe(ctx context.Context) map[string]string {
	card := e.Card(ctx)
	facts := map[string]string{}
	for field, name := range factNames {
		value := tree.At(card, field)
		if value.Kind == model.String && value.Text != "" || len(value.Fields) > 0 {
			facts[name] = e.quote(tree.Text(value), longQuote)
		}
	}
	if len(facts) == 0 {
		return nil
	}
	return facts
}

// Card returns the model's entry in /v1/models, or else the server's /health, or else null.
func (e *Endpoint) Card(ctx context.Context) model.Value {
	if !strings.HasSuffix(e.URL.Path, systemOnePath) {
		return model.Value{}
	}
	cards := tree.At(e.get(ctx, "/v1/models"), "models").Items
	if len(cards) == 0 {
		return e.get(ctx, "/health")
	}
	// A name that is not listed is an alias of the first model.
	named := slices.IndexFunc(cards, func(card model.Value) bool { return tree.At(card, "name").Text == e.Model })
	return cards[max(named, 0)]
}

// get returns null for anything but JSON with the status 200.
func (e *Endpoint) get(ctx context.Context, path string) model.Value {
	u := *e.URL
	u.Path = strings.TrimSuffix(u.Path, systemOnePath) + path
	reply, err := e.fetch(ctx, http.MethodGet, &u, nil)
	if err != nil || reply.status != http.StatusOK || reply.tooLarge() {
		return model.Value{}
	}
	body, _ := model.ParseValue(reply.body)
	return body
}
