package workload

import (
	"context"
	"errors"

	"gavel/bench/agent"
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
		return errors.New("an agent's questions have the columns question, db_id and sql; drop --questions and the column flags")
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
		if o.Databases, err = birdDatabases(ctx, o); err != nil {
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
	// An agent may have more databases than a choice has options, so the request is not parsed.
	question, criteria := must(dataset.Questions(newCell("route").Request))[0], model.Value{Kind: model.Object}
	question.Labels, question.Descriptions = agent.Aliases(folder.Databases), nil
	for _, db := range folder.Databases {
		criteria.Fields = append(criteria.Fields, model.Field{Key: db.Alias, Value: model.Text(db.Description)})
		question.Descriptions = append(question.Descriptions, db.Description)
	}
	w := routeAmong(BIRDAgent, criteria)
	w.Questions = []dataset.Question{question}
	w.Databases, w.Size, w.Notes, w.Warmup = folder.Databases, len(folder.Questions), []string{folder.Note}, Item{}
	if w.Credit = birdCredit; !folder.Known {
		// That budget fits our descriptions alone.
		w.Credit, w.Request = "", tree.Without(w.Request, "head_max_len")
	}
	for _, q := range folder.Questions {
		w.pool = append(w.pool, Item{ID: q.ID, State: tree.JSON(model.Text(q.Text)), Label: &q.Database.Alias, Task: &q, tags: q.Tags})
	}
	return w, nil
}
