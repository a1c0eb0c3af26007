package model_test

import (
	"errors"
	"fmt"
	"log"

	"gavel/model"
)

func ExampleParseRequest() {
	request, err := model.ParseRequest([]byte(`{
		"state": {"subject": "Charged twice", "plan": "pro"},
		"questions": {"team": {"type": "choice", "instructions": "Who should answer?",
			"criteria": {"billing": "payments and refunds", "support": null}}}}`))
	if err != nil {
		log.Fatal(err)
	}
	team := request.Questions[0]
	fmt.Println(team.ID, team.Type, team.Options[0].Label, team.Options[1].Label)
	// Output: team choice billing support
}

func ExampleRequestError() {
	_, err := model.ParseRequest([]byte(`{"state": "Hello", "questions": {"team": {"type": "choice", "criteria": 7}}}`))
	if refusal, ok := errors.AsType[*model.RequestError](err); ok {
		fmt.Println(refusal.Path)
	}
	// Output: [questions team criteria]
}

func ExampleAnswer() {
	urgency := model.Answer{
		Type:          model.Score,
		Options:       []model.Option{{Label: "0"}, {Label: "1"}, {Label: "2"}},
		Probabilities: []float64{0, 0.25, 0.75},
	}
	fmt.Printf("level %.2f, confidence %.3f\n", urgency.Score(), urgency.Confidence())
	// Output: level 1.75, confidence 0.625
}
