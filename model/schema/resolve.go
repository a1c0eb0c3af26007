package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

const (
	// maxDepth is how many references and unions may lie around one type.
	maxDepth = 12
	// maxSteps bounds the reading of a schema, in which references repeat any part.
	maxSteps = 20_000
)

var (
	errTooLarge = errors.New("the schema is too large, with its references written out; split the schema")
	errTooDeep  = errors.New("its references are recursive, or too deep; flatten them")
)

// resolved is a schema, merged with those that it refers to or wraps. It says which
// values to consider; [resolver.allows] then decides on each.
type resolved struct {
	// keywords has the outermost value of each.
	keywords map[string]model.Value
	// low and high are the tightest bounds, whether or not they are exclusive.
	low, high float64
	// branches are those of a union, less any for null or for nothing.
	branches []resolved
	// matchesNothing is true of false, {"not": {}} and an empty enum.
	matchesNothing bool
}

func (s resolved) has(keyword string) bool {
	_, found := s.keywords[keyword]
	return found
}

func (s resolved) isNull() bool {
	enum := s.keywords["enum"].Items
	return s.keywords["type"].Text == "null" ||
		s.has("const") && s.keywords["const"].Kind == model.Null ||
		len(enum) == 1 && enum[0].Kind == model.Null
}

// resolver follows a schema's references. Nothing outside the schema is ever fetched.
type resolver struct {
	root model.Value
	// named has the subschemas with an $id or an $anchor, by the $ref that means them.
	named    map[string]model.Value
	patterns map[string]*regexp.Regexp
	// What has been spent of maxSteps, maxChecks and maxPatternBytes.
	steps, checks, patternBytes int
}

func newResolver(root model.Value) *resolver {
	r := &resolver{root: root, named: map[string]model.Value{"": root}, patterns: map[string]*regexp.Regexp{}}
	r.findNames(root)
	return r
}

func (r *resolver) findNames(schema model.Value) {
	for _, item := range schema.Items {
		r.findNames(item)
	}
	for _, field := range schema.Fields {
		switch {
		case field.Value.Kind != model.String:
			r.findNames(field.Value)
		case field.Key == "$anchor":
			r.named["#"+field.Value.Text] = schema
		case field.Key == "$id" && strings.Trim(field.Value.Text, "#") != "":
			r.named[strings.TrimSuffix(field.Value.Text, "#")] = schema
		}
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// follow finds a $ref by its name, or by its JSON Pointer (RFC 6901).
func (r *resolver) follow(ref string) (model.Value, error) {
	if target, found := r.named[ref]; found && ref != "" {
		return target, nil
	}
	base, fragment, _ := strings.Cut(ref, "#")
	pointer, _ := url.PathUnescape(fragment)
	tokens := strings.Split(cmp.Or(pointer, fragment), "/")
	target := r.named[base]
	for _, token := range tokens[1:] {
		r.steps += len(target.Fields) / 64
		if index, err := strconv.Atoi(token); err == nil && index >= 0 && target.Kind == model.Array {
			target = tree.At(target, index)
		} else {
			target = tree.At(target, pointerEscapes.Replace(token))
		}
	}
	if target.Kind == model.Null || tokens[0] != "" || ref == "" {
		return target, fmt.Errorf("the $ref %.80q leads to nothing in this schema; put its target under $defs", ref)
	}
	r.named[ref] = target
	return target, nil
}

// count takes a step for each keyword of a schema, and for each entry of its lists.
func (r *resolver) count(schema model.Value) error {
	for _, field := range schema.Fields {
		r.steps += 1 + (len(field.Key)+len(field.Value.Text))/64 + len(field.Value.Items)
	}
	if r.steps > maxSteps {
		return errTooLarge
	}
	return nil
}

// resolve merges a schema with its $ref, its allOf, and a union's only branch that is not null.
func (r *resolver) resolve(schema model.Value, depth int) (resolved, error) {
	switch {
	case depth > maxDepth:
		return resolved{}, errTooDeep
	case schema.Kind == model.Bool && depth > 0:
		return resolved{low: math.Inf(-1), high: math.Inf(1), matchesNothing: isFalse(schema)}, nil
	case schema.Kind != model.Object:
		return resolved{}, errors.New(`its schema must be an object, such as {"type": "boolean"}`)
	}
	if err := r.count(schema); err != nil {
		return resolved{}, err
	}
	s := ownKeywords(schema)
	parts, err := r.resolveParts(s, depth+1)
	if err != nil {
		return s, err
	}
	branches, err := r.resolveBranches(s, depth+1)
	if err != nil {
		return s, err
	}
	if len(branches) == 1 {
		parts = append(parts, branches[0])
	} else {
		s.branches = branches
	}
	for _, part := range parts {
		if err := s.merge(part); err != nil {
			return s, err
		}
	}
	return s, nil
}

func ownKeywords(schema model.Value) resolved {
	s := resolved{keywords: map[string]model.Value{}, low: math.Inf(-1), high: math.Inf(1)}
	for _, field := range schema.Fields {
		value := field.Value
		s.keywords[field.Key] = value
		switch {
		case field.Key == "not" && (isTrue(value) || value.Kind == model.Object && len(value.Fields) == 0),
			field.Key == "enum" && value.Kind == model.Array && len(value.Items) == 0:
			s.matchesNothing = true
		case value.Kind != model.Number:
		case field.Key == "minimum" || field.Key == "exclusiveMinimum":
			s.low = max(s.low, numberOf(value))
		case field.Key == "maximum" || field.Key == "exclusiveMaximum":
			s.high = min(s.high, numberOf(value))
		}
	}
	return s
}

// resolveParts returns the schemas that must hold beside s.
func (r *resolver) resolveParts(s resolved, depth int) (parts []resolved, _ error) {
	schemas := s.keywords["allOf"].Items
	if s.has("$ref") {
		target, err := r.follow(s.keywords["$ref"].Text)
		if err != nil {
			return nil, err
		}
		// A definition's description is of the type, and asks nothing about this property.
		schemas = append([]model.Value{tree.Without(target, "description")}, schemas...)
	}
	for _, schema := range schemas {
		part, err := r.resolve(schema, depth)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// resolveBranches leaves out a branch for null, unless that is a constant among other constants.
func (r *resolver) resolveBranches(s resolved, depth int) (branches []resolved, _ error) {
	union := s.keywords["oneOf"]
	if s.has("anyOf") {
		union = s.keywords["anyOf"]
	}
	for _, schema := range union.Items {
		branch, err := r.resolve(schema, depth)
		if err != nil {
			return nil, err
		}
		if !branch.matchesNothing && branch.keywords["type"].Text != "null" {
			branches = append(branches, branch)
		}
	}
	if slices.ContainsFunc(branches, func(branch resolved) bool { return !branch.has("const") }) {
		branches = slices.DeleteFunc(branches, resolved.isNull)
	}
	return branches, nil
}

func (s *resolved) merge(part resolved) error {
	if s.has("properties") && part.has("properties") {
		return errors.New("there are properties in two places that must both hold; merge them")
	}
	if s.has("required") {
		required := slices.Concat(s.keywords["required"].Items, part.keywords["required"].Items)
		s.keywords["required"] = model.Value{Kind: model.Array, Items: required}
	}
	for keyword, value := range part.keywords {
		if !s.has(keyword) {
			s.keywords[keyword] = value
		}
	}
	s.low = max(s.low, part.low)
	s.high = min(s.high, part.high)
	s.matchesNothing = s.matchesNothing || part.matchesNothing
	if s.branches == nil {
		s.branches = part.branches
	}
	return nil
}

func isTrue(v model.Value) bool  { return v.Kind == model.Bool && v.Text == "true" }
func isFalse(v model.Value) bool { return v.Kind == model.Bool && v.Text == "false" }

func numberOf(v model.Value) float64 {
	number, _ := strconv.ParseFloat(v.Text, 64)
	return number
}
