package workload

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"gavel/bench/internal/jsonobject"
)

//go:embed data/bird data/cells data/clinc
var data embed.FS

const (
	birdCredit = "Questions from BIRD dev (Li et al., NeurIPS 2023, CC BY-SA 4.0), with model-written descriptions. " +
		"They are not the questions or descriptions of AIMultiple's article, so accuracies cannot be compared with it."
	clincCredit = "Utterances from CLINC150 (Larson et al., EMNLP-IJCNLP 2019, CC BY 3.0) in a model-written request."

	articleSize = 243
	cellSize    = 50
)

// Cells are the requests on which speed is quoted.
var Cells = []string{"short", "route", "multi"}

// IsBuiltin reports whether name needs no file.
func IsBuiltin(name string) bool {
	return IsBIRD(name) || name == Mixed || slices.Contains(Cells, name)
}

// IsBIRD reports whether Options.Labels applies to name.
func IsBIRD(name string) bool { return name == "bird" || name == "bird-243" }

func openBuiltin(name string, options Options) (*Workload, error) {
	if name == Mixed {
		return openMixed(options.Seed), nil
	}
	if !IsBIRD(name) {
		return openCell(name), nil
	}
	w := openCell("route")
	w.Name, w.fresh = name, false
	if options.Labels != "" && options.Labels != "aliases" {
		w.Name += " (" + options.Labels + ")"
	}
	criteria, labels, err := birdOptions(options.Labels)
	if err != nil {
		return nil, err
	}
	questions := must(jsonobject.Parse(w.Request.Get("questions")))
	question := must(jsonobject.Parse(questions[0].Value)).With("criteria", criteria.JSON())
	w.Request = w.Request.With("questions", questions.With(questions[0].Key, question.JSON()).JSON())
	w.pool = birdItems(labels)
	if name == "bird-243" {
		shuffle(w.pool, options.Seed)
		w.pool = w.pool[:articleSize]
	}
	w.Size = len(w.pool)
	return w, nil
}

func openCell(name string) *Workload {
	request := must(jsonobject.Parse(must(data.ReadFile("data/cells/" + name + ".json"))))
	w := &Workload{Name: name, Credit: clincCredit, Request: request, Warmup: request.Get("state"), Size: cellSize, fresh: true}
	switch name {
	case "route":
		_, labels, _ := birdOptions("aliases")
		w.Credit, w.pool = birdCredit, birdItems(labels)
	case "short":
		w.pool, _ = clincItems()
	case "multi":
		// A new subject makes a new state of about the same length.
		ticket := must(jsonobject.Parse(w.Warmup))
		w.pool, _ = clincItems()
		for i, item := range w.pool {
			w.pool[i].State = ticket.With("subject", item.State).JSON()
		}
	}
	seen := map[string]bool{}
	w.pool = slices.DeleteFunc(w.pool, func(item Item) bool {
		repeated := seen[string(item.State)]
		seen[string(item.State)] = true
		return repeated
	})
	return w
}

type database struct {
	Alias, Description string
	Name               string `json:"db_id"`
}

func birdDatabases() (databases []database) {
	mustDecode(must(data.ReadFile("data/bird/databases.json")), &databases)
	return databases
}

// birdOptions returns the criteria, and the label of each database.
func birdOptions(style string) (jsonobject.Object, map[string]string, error) {
	var criteria jsonobject.Object
	labels := map[string]string{}
	for _, database := range birdDatabases() {
		label, description := database.Name, jsonobject.Quote(database.Description)
		switch style {
		case "", "aliases":
			label = database.Alias
		case "names":
			description = json.RawMessage("null")
		case "both":
		default:
			return nil, nil, fmt.Errorf("there are no labels %q; use aliases, names or both", style)
		}
		criteria, labels[database.Name] = criteria.With(label, description), label
	}
	return criteria, labels, nil
}

func birdItems(labels map[string]string) (items []Item) {
	for line := range bytes.Lines(must(data.ReadFile("data/bird/questions.jsonl"))) {
		var row struct {
			ID       int
			Question json.RawMessage
			Database string `json:"db_id"`
		}
		mustDecode(line, &row)
		items = append(items, Item{ID: strconv.Itoa(row.ID), State: row.Question, Label: new(labels[row.Database])})
	}
	return items
}

// clincItems returns the utterances, and the intent of each.
func clincItems() (items []Item, intents []string) {
	for line := range bytes.Lines(must(data.ReadFile("data/clinc/intents.jsonl"))) {
		var row struct {
			Text   json.RawMessage
			Intent string
		}
		mustDecode(line, &row)
		items = append(items, Item{ID: strconv.Itoa(len(items) + 1), State: row.Text})
		intents = append(intents, row.Intent)
	}
	return items, intents
}

// must is for embedded data, all of which the tests open.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mustDecode(text []byte, into any) { must(into, json.Unmarshal(text, into)) }
