package serve

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gavel/internal/language"
	"gavel/model"
)

// Jev's names mean the default model. Like Jev, the server lists the aliases and
// not the versions.
var (
	jevAliases  = []string{"jev-latest", "jev-preview"}
	jevVersions = []string{"jev-1.14.0", "jev-1.13.0"}
)

// familyAliases are upstream's names that leave the checkpoint to the server.
// They mean the first model of the family, or laya-auto where that works.
var familyAliases = map[string][]string{
	"laya": {"laya-rl-agent", "convaiinnovations/laya"},
	"kev":  {"kev-latest"},
}

// checkpointAliases are upstream's names for one checkpoint, by its name here.
var checkpointAliases = map[string][]string{
	"laya":              {"laya", "english", "en", "default"},
	"laya-multilingual": {"laya-multilingual", "multilingual", "multi", "ml", "convaiinnovations/laya-multilingual"},
	"laya-typed": {
		"typed-decisions", "typed_decisions", "typed", "decisions",
		"laya-typed-decisions", "convaiinnovations/laya-typed-decisions",
	},
}

// autoName picks English or multilingual Laya by the language of the state.
const autoName = "laya-auto"

// loaded is a model and its device's queue.
type loaded struct {
	model.Model
	info  model.Info
	queue *queue
}

// roster is the loaded models and the names that they answer to.
type roster struct {
	names   []string
	byName  map[string]*loaded
	byAlias map[string]*loaded
	cards   []card
	// auto stands for laya-auto. It has only an info, and is nil unless english
	// and multilingual are both loaded.
	auto, english, multilingual *loaded
}

// card is an entry of GET /v1/models.
type card struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	ReleaseDate string `json:"release_date"`
	Family      string `json:"x_family"`
	Source      string `json:"x_source"`
	Revision    string `json:"x_revision"`
	Device      string `json:"x_device"`
	Precision   string `json:"x_precision"`
	Guard       string `json:"x_guard,omitempty"`
}

func (s *Server) newRoster(models []model.Model) (*roster, error) {
	if len(models) == 0 {
		return nil, errors.New("there is no model to serve; give at least one")
	}
	r := &roster{byName: map[string]*loaded{}, byAlias: map[string]*loaded{}}
	for _, m := range models {
		info := m.Info()
		if info.Name == "" || !utf8.ValidString(info.Name) {
			return nil, fmt.Errorf("the model from %q has no usable name; give it one, as in name=MODEL", info.Source)
		}
		if r.byName[info.Name] != nil {
			return nil, fmt.Errorf("two models are named %q; give one another name, as in other=MODEL", info.Name)
		}
		entry := &loaded{m, info, s.queueFor(info.Device)}
		r.names = append(r.names, info.Name)
		r.byName[info.Name] = entry
		r.alias(entry, checkpointAliases[info.Name])
		r.cards = append(r.cards, newCard(info.Name, fmt.Sprintf("A %s model from %s", info.Family, info.Source), info))
		s.metrics.declare(info.Name)
	}
	r.addAuto()
	for _, name := range r.names {
		r.alias(r.byName[name], familyAliases[r.byName[name].info.Family])
	}

	fallback, err := r.find(cmp.Or(s.config.DefaultModel, r.names[0]))
	if err != nil {
		return nil, fmt.Errorf("--default-model: %w", err)
	}
	r.alias(fallback, slices.Concat(jevAliases, jevVersions, []string{""}))
	for _, alias := range jevAliases {
		if r.byName[alias] == nil {
			r.cards = append(r.cards, newCard(alias, "Another name for "+fallback.info.Name, fallback.info))
		}
	}
	return r, nil
}

func (r *roster) addAuto() {
	r.english, r.multilingual = r.lookUp("english"), r.lookUp("multilingual")
	if r.english == nil || r.multilingual == nil || r.byName[autoName] != nil {
		return
	}
	r.auto = &loaded{info: r.multilingual.info}
	r.auto.info.Name = autoName
	r.alias(r.auto, append([]string{autoName}, familyAliases["laya"]...))
	description := fmt.Sprintf("%s for states in English, and otherwise %s", r.english.info.Name, r.multilingual.info.Name)
	r.cards = append(r.cards, newCard(autoName, description, r.auto.info))
}

// alias gives m those of the aliases that no earlier model has.
func (r *roster) alias(m *loaded, aliases []string) {
	for _, alias := range aliases {
		if r.byAlias[alias] == nil {
			r.byAlias[alias] = m
		}
	}
}

func newCard(name, description string, info model.Info) card {
	// Jev's clients require a date and a checkpoint has none, so it is the day of loading.
	today := time.Now().UTC().Format(time.DateOnly)
	return card{name, description, today, info.Family, info.Source, info.Revision, info.Device, info.Precision, info.Guard}
}

func (r *roster) lookUp(name string) *loaded {
	return cmp.Or(r.byName[name], r.byAlias[strings.ToLower(strings.TrimSpace(name))])
}

func (r *roster) find(name string) (*loaded, error) {
	if m := r.lookUp(name); m != nil {
		return m, nil
	}
	remedy := "set model to one that this server has loaded"
	if name == autoName {
		remedy = "it needs both laya and laya-multilingual, and this server has loaded"
	}
	return nil, typedRefusal(http.StatusBadRequest, "api_usage_error",
		fmt.Sprintf("Unknown model: %.200s; %s: %s", name, remedy, strings.Join(r.names, ", ")))
}

// pick returns the model that answers a request and, if laya-auto chose it, why.
func (r *roster) pick(request *model.Request) (m *loaded, routing string, err error) {
	if m, err = r.find(request.Model); err != nil || m != r.auto {
		return m, "", err
	}
	verdict := language.Detect(appendStrings(nil, request.State))
	if verdict == language.English {
		return r.english, string(verdict), nil
	}
	return r.multilingual, string(verdict), nil
}

// appendStrings leaves out keys, which are English whatever language the data is in.
func appendStrings(texts []string, v model.Value) []string {
	if v.Kind == model.String {
		return append(texts, v.Text)
	}
	for _, item := range v.Items {
		texts = appendStrings(texts, item)
	}
	for _, field := range v.Fields {
		texts = appendStrings(texts, field.Value)
	}
	return texts
}
