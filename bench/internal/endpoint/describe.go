package endpoint

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"gavel/internal/plain"
)

// facts maps the fields of gavel, kev.serve and laya-serve to one set of names.
var facts = map[string]string{
	"x_family": "family", "x_source": "source", "x_revision": "revision", "x_device": "device", "x_precision": "precision",
	"run": "source", "base": "base", "device": "device", "backend": "backend", "dtype": "precision",
	"x_guard": "guard", "revisions": "revision",
}

// Describe asks the server what it runs. It returns nil where it does not say.
func (e *Endpoint) Describe(ctx context.Context) map[string]string {
	if !strings.HasSuffix(e.URL.Path, systemOnePath) {
		return nil
	}
	var card tree
	if cards := e.get(ctx, "/v1/models").at("models").items(); len(cards) > 0 {
		// A name that is not listed is an alias of the first model.
		named := slices.IndexFunc(cards, func(card any) bool { return tree{card}.at("name").text() == e.Model })
		card = tree{cards[max(named, 0)]}
	} else {
		card = e.get(ctx, "/health")
	}
	var found map[string]string
	for field, name := range facts {
		if value := card.at(field); value.text() != "" || len(value.fields()) > 0 {
			if found == nil {
				found = map[string]string{}
			}
			found[name] = plain.Shorten(e.Redact(cmp.Or(value.text(), value.String())), 400)
		}
	}
	return found
}

func (e *Endpoint) get(ctx context.Context, path string) tree {
	u := *e.URL
	u.Path = strings.TrimSuffix(u.Path, systemOnePath) + path
	reply, err := e.fetch(ctx, http.MethodGet, &u, nil)
	if err != nil || reply.status != http.StatusOK {
		return tree{}
	}
	return parseTree(reply.body)
}
