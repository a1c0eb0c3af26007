package endpoint

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

// facts maps the fields of gavel and of upstream's servers to one set of names.
var facts = map[string]string{
	"x_family": "family", "x_source": "source", "x_revision": "revision", "x_device": "device", "x_precision": "precision",
	"run": "source", "base": "base", "device": "device", "backend": "backend", "dtype": "precision",
	"revisions": "revision",
}

// Describe asks the server what it runs. It returns nil where it does not say.
func (e *Endpoint) Describe(ctx context.Context) map[string]string {
	if !strings.HasSuffix(e.URL.Path, systemOnePath) {
		return nil
	}
	var card model.Value
	if cards := tree.At(e.get(ctx, "/v1/models"), "models").Items; len(cards) > 0 {
		// A name that is not listed is an alias of the first model.
		named := slices.IndexFunc(cards, func(card model.Value) bool { return tree.At(card, "name").Text == e.Model })
		card = cards[max(named, 0)]
	} else {
		card = e.get(ctx, "/health")
	}
	var found map[string]string
	for field, name := range facts {
		if value := tree.At(card, field); value.Kind == model.String && value.Text != "" || len(value.Fields) > 0 {
			if found == nil {
				found = map[string]string{}
			}
			found[name] = plain.Shorten(e.Redact(tree.Text(value)), 400)
		}
	}
	return found
}

func (e *Endpoint) get(ctx context.Context, path string) (body model.Value) {
	u := *e.URL
	u.Path = strings.TrimSuffix(u.Path, systemOnePath) + path
	if reply, err := e.fetch(ctx, http.MethodGet, &u, nil); err == nil && reply.status == http.StatusOK && len(reply.body) < 256<<10 {
		body, _ = model.ParseValue(reply.body)
	}
	return body
}
