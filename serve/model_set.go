package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"gavel/model"
	"gavel/model/family/alias"
	"gavel/serve/internal/queue"
)

// jevAliases are those of Jev's names that it lists. All of them mean the default model.
var jevAliases = []string{"jev-latest", "jev-preview"}

// servedModel is a model and its device's queue.
type servedModel struct {
	model.Model
	info  model.Info
	queue *queue.Queue
	// router and members stand in for the model and the queue under a router's name.
	router  *alias.Router
	members []*servedModel
	// spoilt is set once the model has failed because its files were rewritten.
	spoilt atomic.Bool
}

// Run is called on the queue's goroutine, where a panic would end the server.
func (m *servedModel) Run(ctx context.Context, rows []model.Row) (_ []model.Output, err error) {
	defer catchPanic(&err)
	return m.Model.Run(ctx, rows)
}

// modelSet is the loaded models and the names that they answer to.
type modelSet struct {
	names   []string
	byName  map[string]*servedModel
	byAlias map[string]*servedModel
	cards   []card
	// fallback answers to Jev's names, and to none.
	fallback *servedModel
}

type jevCard struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	ReleaseDate string `json:"release_date"`
}

// card is an entry of GET /v1/models.
type card struct {
	jevCard
	Family    string `json:"x_family"`
	Source    string `json:"x_source"`
	Revision  string `json:"x_revision"`
	Device    string `json:"x_device"`
	Precision string `json:"x_precision"`
}

func (s *Server) newModelSet(models []model.Model) (*modelSet, error) {
	if len(models) == 0 {
		return nil, errors.New("there is no model to serve; give at least one")
	}
	r := &modelSet{byName: map[string]*servedModel{}, byAlias: map[string]*servedModel{}}
	for _, m := range models {
		info := m.Info()
		if info.Name == "" || !utf8.ValidString(info.Name) {
			return nil, fmt.Errorf("the model from %q has no usable name; give it one, as in name=MODEL", info.Source)
		}
		if r.byName[info.Name] != nil {
			return nil, fmt.Errorf("two models are named %q; give one another name, as in other=MODEL", info.Name)
		}
		entry := &servedModel{Model: m, info: info, queue: s.queueFor(info.Device)}
		r.names = append(r.names, info.Name)
		r.byName[info.Name] = entry
		r.alias(entry, alias.ByFamily[info.Family].Of[info.Name])
		r.cards = append(r.cards, newCard(info.Name, fmt.Sprintf("A %s model from %s", info.Family, info.Source), info))
		s.metrics.declare(info.Name)
	}
	for _, name := range r.names {
		m := r.byName[name]
		names := alias.ByFamily[m.info.Family]
		r.alias(cmp.Or(r.addRouter(names.Router), m), names.Any)
	}

	fallback, err := r.find(cmp.Or(s.config.DefaultModel, r.names[0]))
	if err != nil {
		return nil, fmt.Errorf("--default-model: %w", err)
	}
	r.fallback = fallback
	for _, name := range jevAliases {
		if r.byName[name] == nil {
			r.cards = append(r.cards, newCard(name, "Another name for "+fallback.info.Name, fallback.info))
		}
	}
	return r, nil
}

// addRouter returns nil unless the router is new, and has all its members.
func (r *modelSet) addRouter(router *alias.Router) *servedModel {
	if router == nil || r.lookUp(router.Name) != nil {
		return nil
	}
	m := &servedModel{router: router}
	var names []any
	for _, name := range router.Members {
		member := r.lookUp(name)
		if member == nil {
			return nil
		}
		m.members, m.info, names = append(m.members, member), member.info, append(names, member.info.Name)
	}
	m.info.Name = router.Name
	r.byAlias[router.Name] = m
	r.cards = append(r.cards, newCard(router.Name, fmt.Sprintf(router.Description, names...), m.info))
	return m
}

// alias gives m those of the aliases that no earlier model has.
func (r *modelSet) alias(m *servedModel, aliases []string) {
	for _, name := range aliases {
		r.byAlias[name] = cmp.Or(r.byAlias[name], m)
	}
}

func newCard(name, description string, info model.Info) card {
	// Jev's clients require a date and a checkpoint has none, so it is the day of loading.
	today := time.Now().UTC().Format(time.DateOnly)
	return card{jevCard{name, description, today}, info.Family, info.Source, info.Revision, info.Device, info.Precision}
}

func (r *modelSet) lookUp(name string) *servedModel {
	if alias.MeansDefault(name) {
		return cmp.Or(r.byName[name], r.fallback)
	}
	return cmp.Or(r.byName[name], r.byAlias[strings.ToLower(strings.TrimSpace(name))])
}

func (r *modelSet) find(name string) (*servedModel, error) {
	if m := r.lookUp(name); m != nil {
		return m, nil
	}
	remedy := "set model to one that this server has loaded"
	for _, names := range alias.ByFamily {
		if names.Router != nil && name == names.Router.Name {
			remedy = "it needs " + names.Router.Needs + ", and this server has loaded"
		}
	}
	return nil, unknownModel(fmt.Sprintf("Unknown model: %.200s; %s: %s", name, remedy, strings.Join(r.names, ", ")))
}

// pick returns the model that answers a request and, if a router chose it, why.
func (r *modelSet) pick(request *model.Request) (m *servedModel, routing string, err error) {
	if m, err = r.find(request.Model); err != nil || m.router == nil {
		return m, "", err
	}
	member, reason := m.router.Pick(request)
	return m.members[member], reason, nil
}
