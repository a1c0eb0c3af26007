package clef

import (
	"fmt"

	"gavel/model"
)

// The words in this file are the ones that Clef was trained on. A row is these pieces,
// each tokenized alone, so that no token crosses the edge of an instruction or an option:
//
//	opening  state  schemaStart
//	for each question:  fieldStart  instructions  optionsStart
//	  for each option:    optionStart  option  optionEnd
//	                    fieldEnd
//	closing
const (
	opening = "<|im_start|>system\nRead the complete state and schema. Decide every field jointly. " +
		"Each answer must be exactly one of that field's allowed options.<|im_end|>\n<|im_start|>user\nSTATE:\n"
	schemaStart  = "\n\nSCHEMA FIELDS:\n"
	optionsStart = "\nALLOWED OPTIONS:\n"
	optionEnd    = "\n"
	fieldEnd     = "END FIELD\n"
	closing      = "\n<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\nJOINT SCHEMA DECISIONS:"
)

var noulDefaults = []string{
	"The proposition is false or the answer is no.",
	"The proposition is true or the answer is yes.",
}

func fieldStart(index int, q model.Question) string {
	return fmt.Sprintf("\nFIELD %d\nID: %s\nTYPE: %s\nINSTRUCTION: ", index+1, q.ID, q.Type)
}

func instructionsText(q model.Question) string {
	if q.Instructions.IsBlank() {
		return q.ID
	}
	return render(q.Instructions)
}

func optionStart(slot int) string { return fmt.Sprintf("OPTION %d: ", slot+1) }

func optionText(q model.Question, index int) string {
	label, description := q.Options[index].Label, q.Options[index].Description
	switch q.Type {
	case model.Score:
		label = fmt.Sprint(index)
	case model.Noul:
		label = fmt.Sprint(index == 1)
		if q.NoulNulls[index] {
			description = model.Value{}
		} else if description.Kind == model.Null {
			description = model.Text(noulDefaults[index])
		}
	}
	fields := []model.Field{{Key: "option_id", Value: model.Text(label)}}
	if description.Kind != model.Null {
		fields = append(fields, model.Field{Key: "description", Value: description})
	}
	return render(model.Value{Kind: model.Object, Fields: fields})
}

func render(v model.Value) string {
	if v.Kind == model.String {
		return v.Text
	}
	return v.SortedPythonJSON()
}
