package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
)

// trial is a request with one question, and the label of the right answer.
type trial struct {
	request model.Request
	right   string
	// lead is the part of a long state that comes before its deciding sentence.
	lead string
}

type utterance struct{ Text, Intent string }

type corpus struct {
	utterances []utterance
	intents    []string
}

func readCorpus(path string) (*corpus, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; run this from the repository's root, or set -data", err)
	}
	c := &corpus{}
	for line := range bytes.Lines(data) {
		var u utterance
		if err := json.Unmarshal(line, &u); err != nil {
			return nil, fmt.Errorf("%s line %d: %w", path, len(c.utterances)+1, err)
		}
		u.Intent = strings.ReplaceAll(u.Intent, "_", " ")
		c.utterances, c.intents = append(c.utterances, u), append(c.intents, u.Intent)
	}
	slices.Sort(c.intents)
	if c.intents = slices.Compact(c.intents); len(c.intents) < longOptions {
		return nil, fmt.Errorf("%s has %d intents, and needs %d or more", path, len(c.intents), longOptions)
	}
	return c, nil
}

// manyOptions asks which of all intents an utterance has.
func (c *corpus) manyOptions(random *rand.Rand, _ int) trial {
	u := pick(random, c.utterances)
	return trial{request: ask(u.Text, choice(shuffled(random, c.intents))), right: u.Intent}
}

const longOptions = 4

// longState hides an utterance among office notes. Every fourth trial is a noul,
// true and false in turn, and the others are a choice.
func (c *corpus) longState(random *rand.Rand, index int) trial {
	u := pick(random, c.utterances)
	wrong := slices.DeleteFunc(shuffled(random, c.intents), func(intent string) bool { return intent == u.Intent })
	lead := notes(random, 44+random.IntN(12))
	state := fmt.Sprintf("%sThe user says: %s. %s", lead, u.Text, notes(random, random.IntN(12)))
	if index%4 != 3 {
		options := shuffled(random, append(wrong[:longOptions-1], u.Intent))
		return trial{request: ask(state, choice(options)), right: u.Intent, lead: lead}
	}
	holds, topic := index%8 == 3, wrong[0]
	if holds {
		topic = u.Intent
	}
	return trial{right: strconv.FormatBool(holds), lead: lead, request: ask(state, model.Question{
		Type: model.Noul, Instructions: model.Text("Is this about " + topic + "?"),
		Options: []model.Option{{Label: "false"}, {Label: "true"}},
	})}
}

// notes makes sentences that ask for nothing, from model-written parts.
func notes(random *rand.Rand, sentences int) string {
	var (
		who   = []string{"The archivist", "A colleague", "The night porter", "Our surveyor", "The committee", "An apprentice", "The caretaker", "A visitor"}
		did   = []string{"inspected", "moved", "catalogued", "photographed", "dusted", "sketched", "labelled", "repainted"}
		what  = []string{"the oak cabinet", "two stone benches", "the old map", "a row of shelves", "the brass railing", "some empty crates", "the side gate", "a faded banner"}
		where = []string{"in the east wing", "near the courtyard", "behind the library", "on the upper landing", "beside the stairs", "in the long gallery"}
	)
	var text strings.Builder
	for range sentences {
		fmt.Fprintf(&text, "%s %s %s %s. ", pick(random, who), pick(random, did), pick(random, what), pick(random, where))
	}
	return text.String()
}

func choice(intents []string) model.Question {
	q := model.Question{Type: model.Choice, Instructions: model.Text("What does the user want?")}
	for _, intent := range intents {
		q.Options = append(q.Options, model.Option{Label: intent})
	}
	return q
}

func ask(state string, q model.Question) model.Request {
	q.ID = "answer"
	return model.Request{State: model.Text(state), Questions: []model.Question{q}}
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func shuffled(random *rand.Rand, items []string) []string {
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
