package workload

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gavel/bench/internal/jsonobject"
)

//go:embed data/cells data/*.json data/*.tsv
var data embed.FS

const (
	writtenCredit = "Model-written text. Any labels are model-labelled."
	cellSize      = 50
)

// Routing is the labelled workload that needs no download.
const Routing = "routing"

// Cells are the requests on which speed is quoted.
var Cells = []string{"short", "route", "multi"}

// IsBuiltin reports whether name needs no file.
func IsBuiltin(name string) bool {
	return IsRouting(name) || name == Mixed || slices.Contains(Cells, name)
}

// IsRouting reports whether Options.Labels applies to name.
func IsRouting(name string) bool { return name == Routing || IsBIRD(name) }

func openBuiltin(ctx context.Context, name string, options Options) (*Workload, error) {
	switch {
	case name == Mixed:
		return openMixed(options.Seed), nil
	case !IsRouting(name):
		return openCell(name), nil
	}
	w, labels, err := newRouting(name, cmp.Or(options.Labels, "aliases"))
	if err != nil {
		return nil, err
	}
	if IsBIRD(name) {
		err = w.fillBIRD(ctx, name, labels, options)
	} else {
		w.pool = texts(Routing, labels)
	}
	w.Size = len(w.pool)
	return w, err
}

func newCell(name string) *Workload {
	request := must(jsonobject.Parse(must(data.ReadFile("data/cells/" + name + ".json"))))
	return &Workload{Name: name, Credit: writtenCredit, Request: request, Warmup: request.Get("state")}
}

func openCell(name string) *Workload {
	w := newCell(name)
	w.Size, w.fresh = cellSize, true
	if name == "route" {
		_, labels, _ := newRouting(name, "aliases")
		w.pool = texts(Routing, labels)
		return w
	}
	for _, item := range texts("messages", nil) {
		if name == "multi" {
			// A new subject makes a new state of about the same length.
			item.State = must(jsonobject.Parse(w.Warmup)).With("subject", item.State).JSON()
		}
		w.pool = append(w.pool, Item{ID: item.ID, State: item.State})
	}
	return w
}

type database struct {
	Alias, Description string
	Name               string `json:"db_id"`
}

func readDatabases() (databases []database) {
	must(0, json.Unmarshal(must(data.ReadFile("data/databases.json")), &databases))
	return databases
}

// newRouting returns the route request with its options in a style, and the label of each database.
func newRouting(name, style string) (*Workload, map[string]string, error) {
	var criteria jsonobject.Object
	labels := map[string]string{}
	for _, database := range readDatabases() {
		label, description := database.Name, jsonobject.Quote(database.Description)
		switch style {
		case "aliases":
			label = database.Alias
		case "names":
			description = json.RawMessage("null")
		case "both":
		default:
			return nil, nil, fmt.Errorf("there are no labels %q; use aliases, names or both", style)
		}
		criteria, labels[database.Name] = criteria.With(label, description), label
	}
	w := newCell("route")
	if w.Name = name; style != "aliases" {
		w.Name += " (" + style + ")"
	}
	questions := must(jsonobject.Parse(w.Request.Get("questions")))
	question := must(jsonobject.Parse(questions[0].Value)).With("criteria", criteria.JSON())
	w.Request = w.Request.With("questions", questions.With(questions[0].Key, question.JSON()).JSON())
	return w, labels, nil
}

// texts reads an embedded file of labels and texts, and renames the labels that renamed has.
func texts(name string, renamed map[string]string) (items []Item) {
	for line := range strings.Lines(string(must(data.ReadFile("data/" + name + ".tsv")))) {
		label, text, _ := strings.Cut(strings.TrimSpace(line), "\t")
		items = append(items, Item{ID: strconv.Itoa(len(items) + 1), State: jsonobject.Quote(text), Label: new(cmp.Or(renamed[label], label))})
	}
	return items
}

// must is for embedded data, all of which the tests open.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
