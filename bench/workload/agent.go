package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gavel/bench/agent"
	"gavel/bench/internal/record"
	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

// BIRDAgent is the workload in which a chat model explores SQL databases.
const BIRDAgent = "bird-agent"

func (o Options) checkAgent(names []string) error {
	besidesEncoding := o.Options
	besidesEncoding.Encoding = ""
	switch {
	case len(names) > 1:
		return errors.New("bird-agent runs alone; give the other workloads a run of their own")
	case o.Labels != "":
		return errors.New("an agent always sees aliases; drop --labels")
	case besidesEncoding.IsSet():
		return errors.New("an agent's questions have the columns question, db_id and sql; " +
			"drop --questions and the column flags")
	case o.Databases != "" && o.Data != "":
		return errors.New("--databases and --data both say where the databases are; keep one")
	}
	return nil
}

func openAgent(ctx context.Context, o Options) (_ *Workload, err error) {
	if o.Agent == nil {
		return nil, errors.New("bird-agent is for gavel bench alone; use bird for its questions")
	}
	if o.Databases == "" {
		o.Databases, err = birdDatabases(ctx, o)
		if err != nil {
			return nil, err
		}
	}
	var known []agent.Database
	for _, db := range readDatabases() {
		known = append(known, agent.Database{Name: db.Name, Description: db.Description})
	}
	folder, err := o.Agent.Open(ctx, o.Databases, o.Encoding, known)
	if err != nil {
		return nil, err
	}
	hard, err := readHard(ctx, o.Hard, folder.Questions)
	if err != nil {
		return nil, fmt.Errorf("--hard: %w", err)
	}
	// An agent may have more databases than a choice has options, so the request is not parsed.
	question := questionSet(cellRequest("route")).Questions[0]
	criteria := tree.Of()
	question.Labels, question.Descriptions = agent.Aliases(folder.Databases), nil
	for _, db := range folder.Databases {
		tree.Add(&criteria, db.Alias, db.Description)
		question.Descriptions = append(question.Descriptions, db.Description)
	}
	w := &Workload{Name: BIRDAgent, Credit: birdCredit, Databases: folder.Databases, Notes: []string{folder.Note}}
	w.QuestionSet = &dataset.QuestionSet{Request: routeAmong(criteria), Questions: []dataset.Question{question}}
	if !folder.Known {
		w.Credit = ""
		w.Request = tree.Without(w.Request, "head_max_len") // That budget fits our descriptions alone.
	}
	for _, q := range folder.Questions {
		w.pool = append(w.pool, Item{
			ID: q.ID, State: tree.JSON(model.Text(q.Text)), Labels: []*string{&q.Database.Alias}, Task: &q,
			Tags: slices.Concat(q.Tags, hard[strings.TrimSpace(q.Text)]),
		})
	}
	return w, nil
}

// readHard returns the tags of a file's hard rows by their text. Ids would not do, as a table's may be row numbers.
func readHard(ctx context.Context, path string, questions []agent.Question) (map[string][]string, error) {
	tags := map[string][]string{}
	if path == "" {
		return tags, nil
	}
	file, err := dataset.Read(ctx, path, dataset.Options{})
	if err != nil {
		return nil, err
	}
	for _, example := range file.Examples {
		if slices.Contains(example.Tags, record.HardTag) {
			text := tree.Text(must(model.ParseValue(example.State)))
			tags[strings.TrimSpace(text)] = example.Tags
		}
	}
	if !slices.ContainsFunc(questions, func(q agent.Question) bool { return tags[strings.TrimSpace(q.Text)] != nil }) {
		return nil, fmt.Errorf("no hard row of %s has the text of one of the agent's questions; "+
			"give the marked.jsonl that gavel workload made of them", path)
	}
	return tags, nil
}
