package target

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/family/alias"
	"gavel/model/tree"
	"gavel/target/endpoint"
)

// Endpoint checks the target's options and reads its key. The result has no
// transport yet, nor a URL if the target is a local model.
func (t Target) Endpoint() (e endpoint.Endpoint, err error) {
	e.Model = cmp.Or(t.Model, "jev-latest")
	e.Key, err = readKey(t.KeyVariable)
	if err != nil {
		return e, err
	}
	e.Extra, err = parseExtra(t.Extra)
	if err != nil {
		return e, err
	}
	if !t.IsLocal() {
		e.URL, err = endpoint.Resolve(t.Source)
		if err != nil {
			return e, err
		}
	}
	isChat := e.URL != nil && endpoint.IsChat(e.URL)
	switch {
	case t.Dialect != "" && (isChat || t.IsLocal()):
		return e, errors.New("dialect applies to the URL of a decisions API; drop it")
	case isChat && t.Model == "":
		return e, errors.New("a chat endpoint needs a model; add ,model=NAME")
	case isChat || t.IsLocal() || t.Dialect == "jev":
	case t.Dialect == "openai" || t.Dialect == "" && t.meansOpenAI(e.URL):
		e.OpenAI = true
		e.Model = cmp.Or(t.Model, alias.OpenAI)
		if base, completed := strings.CutSuffix(e.URL.Path, "/systemone"); completed {
			e.URL.Path = base + "/decisions"
		}
		if slices.ContainsFunc(e.Extra.Fields, func(f model.Field) bool { return f.Key == "input" }) {
			return e, errSetsInput("input")
		}
	case t.Dialect != "":
		return e, fmt.Errorf("there is no dialect %.24q; use jev or openai", t.Dialect)
	}
	return e, nil
}

// meansOpenAI is true of OpenAI's host, and of its path with one of its models.
// The path alone would not do, since others take Jev's shape there.
func (t Target) meansOpenAI(u *url.URL) bool {
	return strings.EqualFold(u.Hostname(), "api.openai.com") ||
		strings.HasSuffix(u.Path, "/v1/decisions") && strings.HasPrefix(t.Model, "gpt-")
}

// Title is the target's name, or else its model or host. It never holds a key.
func (t Target) Title() string {
	title := t.Source
	if !t.IsLocal() {
		u, err := endpoint.Resolve(t.Source)
		switch {
		case err != nil:
			title = "the URL"
		case endpoint.IsChat(u):
			title = t.Model
		default:
			title = u.Host
		}
	}
	return strings.ToValidUTF8(cmp.Or(t.Name, title), "\uFFFD")
}

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// readKey does not quote an odd name, which is likely to be the key itself.
func readKey(variable string) (string, error) {
	key := strings.TrimSpace(os.Getenv(variable))
	switch {
	case variable == "" || key != "":
		return key, nil
	case variableName.MatchString(variable):
		return "", fmt.Errorf("the variable %s is empty; export the key in it", variable)
	default:
		return "", errors.New("key-env names no variable that is set; give the variable's name, not the key")
	}
}

func parseExtra(text string) (model.Value, error) {
	if text == "" {
		return model.Value{}, nil
	}
	extra, err := tree.ParseObject([]byte(text))
	if err != nil {
		return extra, fmt.Errorf(`extra: %w; write it as {"field": value}`, err)
	}
	for _, field := range extra.Fields {
		if slices.Contains([]string{"state", "questions", "messages"}, field.Key) {
			return extra, errSetsInput(field.Key)
		}
	}
	return extra, nil
}

func errSetsInput(field string) error {
	return fmt.Errorf("extra sets %q, which must be the same for every target; drop it", field)
}
