package dataset

import (
	"cmp"
	"encoding/json"

	"gavel/model"
	"gavel/model/tree"
)

// state writes a row's text in one way, whatever file it came from.
func (p *pass) state(r Record) (json.RawMessage, error) {
	var texts []cell
	for _, at := range p.places.text {
		text := cellAt(r.cells, at)
		if err := cmp.Or(text.unknown, text.notText); err != nil {
			return nil, err
		}
		if text.format != nil {
			text = textCell(text.format())
		}
		if text.isEmpty() {
			text = textCell("")
		}
		texts = append(texts, text)
	}
	if len(trimEnd(texts)) == 0 {
		return nil, nil
	}

	state := texts[0]
	if len(texts) > 1 {
		for i, part := range p.wanted.parts {
			texts[i].name = part.names[0]
		}
		state = cell{kind: model.Object, text: string(objectOf(texts))}
	} else if p.QuestionSet == nil && state.kind == model.String && named(r.cells, "questions").kind == model.String {
		// Where the questions are JSON inside a text, a state may be too.
		state = cellOf(embedded(state.shown()))
	}
	if p.QuestionSet != nil && p.QuestionSet.stateKey != "" {
		state = underKey(state, p.QuestionSet.stateKey)
	}
	return stateOf(state)
}

// underKey leaves alone an object that has the key already.
func underKey(state cell, key string) cell {
	if state.kind == model.Object && tree.At(state.shown(), key).Kind != model.Null {
		return state
	}
	if !state.isNested() {
		state.kind = model.String
	}
	state.name = key
	return cell{kind: model.Object, text: string(objectOf([]cell{state}))}
}

func stateOf(c cell) (json.RawMessage, error) {
	if !c.isNested() {
		return json.Marshal(c.text) // A bare number is not a state, so it becomes text.
	}
	if _, err := model.ParseValue([]byte(c.text)); err != nil {
		return nil, err
	}
	return compact(c.text), nil
}
