// Package alias has the other names by which clients ask for a family's models.
// It is apart from package family so that a server does not depend on the engine.
package alias

import (
	"regexp"

	"gavel/model"
)

// Names are one family's.
type Names struct {
	// Any leave the checkpoint to the server. They mean the family's first model,
	// or its Router if that has all its members.
	Any []string
	// Of has the names for one checkpoint, by its catalog name.
	Of     map[string][]string
	Router *Router
}

// Router is a name under which the request decides which checkpoint answers.
type Router struct {
	Name string
	// Members are names or aliases of the models, of which the last takes any request.
	Members []string
	// Description is a format for the members' names, and Needs says what to load.
	Description, Needs string
	// Pick returns an index into Members, and the reason in a word.
	Pick func(*model.Request) (member int, reason string)
}

// ByFamily has what has been registered.
var ByFamily = map[string]Names{}

// Register is for package family.
func Register(family string, names Names) { ByFamily[family] = names }

// jevName takes every version, also as a gateway spells it: ~typesafe/jev-latest.
var jevName = regexp.MustCompile(`(?i)^\s*(~?(typesafe(-ai)?/)?jev(-\S+)?)?\s*$`)

// OpenAI is the one model of OpenAI's decisions API.
const OpenAI = "gpt-6-luna"

// MeansDefault reports whether a request's model is empty, one of Jev's names, or OpenAI's.
func MeansDefault(name string) bool { return name == OpenAI || jevName.MatchString(name) }
