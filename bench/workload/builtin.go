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

	"gavel/bench/internal/record"
	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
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
	return IsRouting(name) || name == Mixed || name == BIRDAgent || slices.Contains(Cells, name)
}

// IsRouting reports whether Options.Labels applies to name.
func IsRouting(name string) bool { return name == Routing || IsBIRD(name) }

func openBuiltin(ctx context.Context, name string, options Options) (*Workload, error) {
	switch {
	case name == Mixed:
		return openMixed(options.Seed), nil
	case name == BIRDAgent:
		return openAgent(ctx, options)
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
	return w, err
}

func cellRequest(name string) model.Value {
	return must(model.ParseValue(must(data.ReadFile("data/cells/" + name + ".json"))))
}

func questionSet(request model.Value) *dataset.QuestionSet {
	return &dataset.QuestionSet{Request: request, Questions: must(dataset.Questions(request))}
}

// newBuiltin warms up on the request's own state.
func newBuiltin(name string, request model.Value) *Workload {
	w := &Workload{Name: name, Credit: writtenCredit, QuestionSet: questionSet(request)}
	w.Warmup = Item{State: tree.JSON(tree.At(request, "state")), QuestionSet: w.QuestionSet}
	return w
}

func openCell(name string) *Workload {
	w := newBuiltin(name, cellRequest(name))
	w.Size, w.fresh = cellSize, true
	if name == "route" {
		_, labels, _ := newRouting(name, "aliases")
		w.pool = texts(Routing, labels)
		return w
	}
	for _, item := range texts("messages", nil) {
		if name == "multi" {
			// A new subject makes a new state of about the same length.
			subject := must(model.ParseValue(item.State))
			item.State = tree.JSON(tree.With(tree.At(w.Request, "state"), "subject", subject))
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
	var criteria model.Value
	labels := map[string]string{}
	for _, database := range readDatabases() {
		label, description := database.Name, model.Text(database.Description)
		switch style {
		case "aliases":
			label = database.Alias
		case "names":
			description = model.Value{}
		case "both":
		default:
			return nil, nil, fmt.Errorf("there are no labels %q; use aliases, names or both", style)
		}
		criteria = tree.With(criteria, label, description)
		labels[database.Name] = label
	}
	if style != "aliases" {
		name = record.StyledName(name, style)
	}
	return newBuiltin(name, routeAmong(criteria)), labels, nil
}

func routeAmong(criteria model.Value) model.Value {
	request := cellRequest("route")
	asked := tree.At(request, "questions").Fields[0]
	return tree.With(request, "questions", tree.Of(asked.Key, tree.With(asked.Value, "criteria", criteria)))
}

// texts reads an embedded file of labels and texts, and renames the labels that renamed has.
func texts(name string, renamed map[string]string) (items []Item) {
	for line := range strings.Lines(string(must(data.ReadFile("data/" + name + ".tsv")))) {
		label, text, _ := strings.Cut(strings.TrimSpace(line), "\t")
		items = append(items, Item{
			ID: strconv.Itoa(len(items) + 1), State: tree.JSON(model.Text(text)),
			Labels: []*string{new(cmp.Or(renamed[label], label))},
		})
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
