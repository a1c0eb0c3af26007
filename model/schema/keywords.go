package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

const (
	// maxWrappers is how many references and unions may lie around one type.
	maxWrappers = 8
	// maxSteps bounds the reading of a schema, in which references repeat any part.
	maxSteps = 20_000
)

// unsupported keywords rule values out, so ignoring one could give an object that the schema forbids.
var unsupported = []string{"allOf", "not", "if", "dependentRequired", "dependentSchemas", "dependencies", "$dynamicRef"}

// keywords are a schema's, with its wrappers taken off.
type keywords map[string]model.Value

func (k keywords) has(name string) bool {
	_, found := k[name]
	return found
}

// resolver follows a schema's references. Nothing outside the schema is ever fetched.
type resolver struct {
	definitions map[string]model.Value
	steps       int
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func newResolver(root model.Value) *resolver {
	r := &resolver{definitions: map[string]model.Value{}}
	for _, section := range []string{"$defs", "definitions"} {
		for _, field := range tree.At(root, section).Fields {
			r.definitions["#/"+section+"/"+pointerEscapes.Replace(field.Key)] = field.Value
		}
	}
	return r
}

// count takes a step for each keyword of a schema, and for each entry of its lists.
func (r *resolver) count(schema model.Value) error {
	for _, field := range schema.Fields {
		r.steps += 1 + (len(field.Key)+len(field.Value.Text))/64 + len(field.Value.Items)
		for _, branch := range field.Value.Items {
			r.steps += len(branch.Fields)
		}
	}
	if r.steps > maxSteps {
		return errors.New("the schema is too large, with its references spelt out; split the schema")
	}
	return nil
}

// resolve follows a $ref, an allOf of one and a union of one type with null.
// Outer keywords win.
func (r *resolver) resolve(schema model.Value) (keywords, error) {
	k, referred := keywords{}, false
	for range maxWrappers {
		if schema.Kind != model.Object {
			return nil, errors.New(`its schema must be an object, such as {"type": "boolean"}`)
		}
		if err := r.count(schema); err != nil {
			return nil, err
		}
		for _, field := range schema.Fields {
			// A definition's description is of the type, and asks nothing about this property.
			if !k.has(field.Key) && (!referred || field.Key != "description") {
				k[field.Key] = field.Value
			}
		}
		union, branches := k.union()
		switch ref := k["$ref"]; {
		case k.has("$ref"):
			if schema, referred = r.definitions[ref.Text]; !referred {
				return nil, fmt.Errorf("the $ref %.80q is not among this schema's $defs or definitions; put its target there", ref.Text)
			}
			delete(k, "$ref")
		case len(k["allOf"].Items) == 1:
			schema, referred = k["allOf"].Items[0], false
			delete(k, "allOf")
		case len(branches) == 1:
			schema, referred = branches[0], false
			delete(k, union)
		default:
			if at := slices.IndexFunc(unsupported, k.has); at >= 0 {
				return nil, fmt.Errorf("%s is not supported, because each property is asked by itself from a fixed list of values; remove it", unsupported[at])
			}
			return k, nil
		}
	}
	return nil, errors.New("its references are recursive, or too deep; flatten them")
}

// union returns anyOf or oneOf, less the branch for null.
func (k keywords) union() (name string, branches []model.Value) {
	if name = "anyOf"; !k.has(name) {
		name = "oneOf"
	}
	return name, slices.DeleteFunc(slices.Clone(k[name].Items), func(branch model.Value) bool { return tree.At(branch, "type").Text == "null" })
}
