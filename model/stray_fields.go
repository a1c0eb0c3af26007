package model

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// The places of a field, as a message names them.
const (
	inBody     = "at the top of the request"
	inQuestion = "inside a question"
	inBatch    = "at the top of a request to /v1/systemone/batch"
)

// knownField is one of the fields that gavel reads.
type knownField struct {
	name, place string
	bare        bareName
}

var knownFields = slices.Concat(
	fieldsIn(inBody, "state", "questions", "model", "overflow", "orders",
		"max_len", "head_max_len", "min_confidence", "temperature"),
	fieldsIn(inQuestion, "type", "instructions", "criteria", "labels", "option_order"),
	fieldsIn(inBatch, "states", "batch_size", "sort_by_length"),
)

func fieldsIn(place string, names ...string) (fields []knownField) {
	for _, name := range names {
		fields = append(fields, knownField{name, place, bareNameOf(name)})
	}
	return fields
}

// ownWords are a letter away from one of ours, but mean something of their own.
var ownWords = []string{"mode", "modal", "stage", "stats", "status", "label"}

// otherNames are what other APIs call a question's fields.
var otherNames = map[string]string{
	"question": "instructions", "prompt": "instructions",
	"options": "criteria", "choices": "criteria", "levels": "criteria",
}

const (
	textOnly  = "gavel reads text only; remove this field"
	noRouting = "gavel does not route by task or language; remove this field and name a checkpoint in model"
	noHooks   = "gavel runs no hooks; remove this field"
)

// refusedFields change the answer on Jev or on another server of these models,
// so that ignoring them would answer a different request.
var refusedFields = map[string]string{
	"assets": textOnly, "media": textOnly, "images": textOnly, "files": textOnly,
	"image": textOnly, "image_url": textOnly,
	"audio": textOnly, "audios": textOnly, "video": textOnly, "videos": textOnly,
	"task": noRouting, "lang": noRouting, "lang_guess": noRouting,
	"hooks": noHooks, "hooks_raise": noHooks, "hooks_timeout": noHooks,
	"on_predict_start": noHooks, "on_predict_end": noHooks,
}

// refusedIfFalse has the place of each switch by which Mapika's server builds other rows.
var refusedIfFalse = map[string]string{"independent": inBody, "isolated": inQuestion}

// checkFields refuses the fields of an object that cannot safely be ignored. Clients
// send null for what they leave unset.
func checkFields(object Value, place string) *RequestError {
	for _, field := range object.Fields {
		if field.Value.Kind == Null {
			continue
		}
		if err := checkField(object, field, place); err != nil {
			return err.at(field.Key)
		}
	}
	return nil
}

func checkField(object Value, field Field, place string) *RequestError {
	v := field.Value
	word := strings.ToLower(field.Key)
	reason := refusedFields[word]
	isRefused := reason == textOnly || reason != "" && place == inBody
	if isRefused && (v.Text != "" || len(v.Items)+len(v.Fields) > 0) {
		return refuse(FaultUsage, "%s", reason)
	}
	if refusedIfFalse[word] == place && v.Kind == Bool && v.Text == "false" {
		return refuse(FaultUsage, "gavel lays out the questions as the checkpoint says; remove this field")
	}
	if slices.Contains(ownWords, word) && (word != "label" || v.Kind != Object) {
		return nil
	}
	meant := closestField(field.Key, place)
	if ours, found := otherNames[word]; found && place == inQuestion {
		if _, hasOurs := object.field(ours); hasOurs {
			return nil // Beside our own field, such a name is a client's note to itself.
		}
		meant = knownField{name: ours, place: place}
	}
	switch {
	case meant.name == "" || meant.name == field.Key && meant.place == place:
		return nil
	case meant.place == place:
		return refuse(FaultValue, "this field would not be read; call it %q", meant.name)
	}
	return refuse(FaultValue, "this field would not be read here; put %q %s", meant.name, meant.place)
}

// closestField returns the field of ours that key is a misspelling of, or none.
func closestField(key, place string) (closest knownField) {
	typed := bareNameOf(key)
	least := math.MaxInt
	for _, known := range knownFields {
		edits, near := typed.editsTo(known.bare)
		// Among equally close fields, one of this place wins.
		distance := 2 * edits
		if known.place != place {
			distance++
		}
		if near && distance < least {
			least = distance
			closest = known
		}
	}
	return closest
}

// bareName is a field's name without case or separators.
type bareName struct {
	text string
	// letters has a bit for each. One edit sets at most one, and clears at most one.
	letters uint64
}

var nameJoiners = strings.NewReplacer("_", "", "-", "", " ", "")

func bareNameOf(key string) bareName {
	name := bareName{text: nameJoiners.Replace(strings.ToLower(key))}
	for _, r := range name.text {
		name.letters |= 1 << (r % 64)
	}
	return name
}

// editsTo counts a name as near at one edit, or at two if they swap letters or the name is long.
func (n bareName) editsTo(known bareName) (edits int, near bool) {
	// A body may hold a hundred thousand keys, so lower bounds rule most of them out first.
	atLeast := max(
		len(n.text)-len(known.text), len(known.text)-len(n.text),
		bits.OnesCount64(n.letters&^known.letters), bits.OnesCount64(known.letters&^n.letters))
	if atLeast > 2 {
		return 0, false
	}
	edits = levenshtein.ComputeDistance(n.text, known.text)
	if edits != 2 {
		return edits, edits < 2
	}
	return edits, len(known.text) >= 8 || slices.Equal(sortedBytes(n.text), sortedBytes(known.text))
}

func sortedBytes(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
