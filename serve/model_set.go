package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	"gavel/model"
	"gavel/model/family/alias"
	"gavel/serve/internal/queue"
)

// jevAliases are those of Jev's names that it lists. All of them mean the default model.
var jevAliases = []string{"jev-latest", "jev-preview"}

// latestTag may follow any name, since Ollama's clients add it.
const latestTag = ":latest"

// servedModel is a model and its device's queue.
type servedModel struct {
	model.Model
	info  model.Info
	queue *queue.Queue
	// router and members stand in for the model and the queue under a router's name.
	router  *alias.Router
	members []*servedModel
	// filesChanged is set once the model has failed because its files were rewritten.
	filesChanged atomic.Bool
}

// Run is called on the queue's goroutine, where a panic would end the server.
func (m *servedModel) Run(ctx context.Context, rows []model.Row) (_ []model.Output, err error) {
	defer catchPanic(&err)
	return m.Model.Run(ctx, rows)
}

// modelSet is the models that were loaded together, and the names that they answer to.
type modelSet struct {
	models []*servedModel
	// defaultModel answers to Jev's names, and to none.
	defaultModel *servedModel
	// fallback is nil unless the fallback is local.
	fallback *servedModel

	names   []string
	byName  map[string]*servedModel
	byAlias map[string]*servedModel
	cards   []card
	loaded  time.Time

	// inUse is held once by each request that the models are answering, and wholly once they are retired.
	inUse *semaphore.Weighted
}

func (s *Server) newModelSet(models []model.Model) (*modelSet, error) {
	fallback := s.config.Fallback
	hasLocalFallback := fallback != nil && fallback.Local
	if len(models) == 0 || hasLocalFallback && len(models) == 1 {
		return nil, errors.New("there is no model to serve; give at least one")
	}
	set := &modelSet{
		byName:  map[string]*servedModel{},
		byAlias: map[string]*servedModel{},
		loaded:  time.Now(),
		inUse:   semaphore.NewWeighted(math.MaxInt64),
	}
	for i, m := range models {
		served := &servedModel{Model: m, info: m.Info()}
		served.queue = s.queueFor(served.info.Device)
		set.models = append(set.models, served)
		if hasLocalFallback && i == len(models)-1 {
			set.fallback = served
		} else if err := fallback.checkThresholds(served.info); err != nil {
			return nil, err
		}
		if err := set.addName(served); err != nil {
			return nil, err
		}
		s.metrics.declare(served.info)
	}
	for _, m := range set.models {
		names := alias.ByFamily[m.info.Family]
		router := set.addRouter(names.Router)
		set.addAliases(cmp.Or(router, m), names.Any)
	}

	defaultModel, err := set.find(cmp.Or(s.config.DefaultModel, set.names[0]))
	if err != nil {
		return nil, fmt.Errorf("--default-model: %w", err)
	}
	set.defaultModel = defaultModel
	for _, name := range jevAliases {
		if set.byName[name] == nil {
			set.cards = append(set.cards, card{name, "Another name for " + defaultModel.info.Name, defaultModel.info})
		}
	}
	return set, nil
}

func (set *modelSet) addName(m *servedModel) error {
	info := m.info
	taken := set.byName[info.Name] != nil
	switch {
	case info.Name == "" || !utf8.ValidString(info.Name):
		return fmt.Errorf("the model from %q has no usable name; give it one, as in name=MODEL", info.Source)
	case taken && m == set.fallback:
		return nil // It needs no name to do its job.
	case taken:
		return fmt.Errorf("two models are named %q; give one another name, as in other=MODEL", info.Name)
	}
	set.names = append(set.names, info.Name)
	set.byName[info.Name] = m
	set.addAliases(m, alias.ByFamily[info.Family].Of[info.Name])
	set.cards = append(set.cards, card{info.Name, fmt.Sprintf("A %s model from %s", info.Family, info.Source), info})
	return nil
}

// addRouter returns nil unless the router is new, and has all its members.
func (set *modelSet) addRouter(router *alias.Router) *servedModel {
	if router == nil || set.lookUp(router.Name) != nil {
		return nil
	}
	m := &servedModel{router: router}
	var names []any
	var fingerprints []string
	for _, name := range router.Members {
		member := set.lookUp(name)
		if member == nil {
			return nil
		}
		m.members = append(m.members, member)
		m.info = member.info
		names = append(names, member.info.Name)
		fingerprints = append(fingerprints, member.info.Fingerprint)
	}
	m.info.Name = router.Name
	m.info.Fingerprint = strings.Trim(strings.Join(fingerprints, "+"), "+")
	set.byAlias[router.Name] = m
	set.cards = append(set.cards, card{router.Name, fmt.Sprintf(router.Description, names...), m.info})
	return m
}

// addAliases gives m those of the aliases that no earlier model has.
func (set *modelSet) addAliases(m *servedModel, aliases []string) {
	for _, name := range aliases {
		set.byAlias[name] = cmp.Or(set.byAlias[name], m)
	}
}

func (set *modelSet) lookUp(name string) *servedModel {
	m := set.lookUpUntagged(name)
	untagged, tagged := strings.CutSuffix(name, latestTag)
	if m == nil && tagged && untagged != "" {
		return set.lookUpUntagged(untagged)
	}
	return m
}

func (set *modelSet) lookUpUntagged(name string) *servedModel {
	if alias.MeansDefault(name) {
		return cmp.Or(set.byName[name], set.defaultModel)
	}
	return cmp.Or(set.byName[name], set.byAlias[strings.ToLower(strings.TrimSpace(name))])
}

func (set *modelSet) find(name string) (*servedModel, error) {
	m := set.lookUp(name)
	if m != nil {
		return m, nil
	}
	remedy := "set model to one that this server has loaded"
	for _, names := range alias.ByFamily {
		if names.Router != nil && name == names.Router.Name {
			remedy = "it needs " + names.Router.Needs + ", and this server has loaded"
		}
	}
	return nil, unknownModel(fmt.Sprintf("Unknown model: %.200s; %s: %s", name, remedy, strings.Join(set.names, ", ")))
}

// pick returns the model that answers a request to m and, if m is a router, why that one.
func (m *servedModel) pick(request *model.Request) (_ *servedModel, routing string) {
	if m.router == nil {
		return m, ""
	}
	member, reason := m.router.Pick(request)
	return m.members[member], reason
}
