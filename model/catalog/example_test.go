package catalog_test

import (
	"context"
	"fmt"
	"log"

	"gavel/model"
	"gavel/model/catalog"
)

// Open a model and decide. Put "laya" in place of the folder, which holds a tiny
// checkpoint with random weights.
func Example() {
	ctx := context.Background()
	m, err := catalog.Open(ctx, "../../model/laya/tiny/laya-english", catalog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	team := model.Question{ID: "team", Type: model.Choice, Options: []model.Option{{Label: "billing"}, {Label: "support"}}}
	result, err := model.Decide(ctx, m, &model.Request{State: model.Text("I was charged twice."), Questions: []model.Question{team}})
	if err != nil {
		log.Fatal(err)
	}
	answer := result.Answers[0] // answer.Choice() is the likeliest label.
	fmt.Printf("%s: the probabilities sum to %.3f\n", answer.ID, answer.Probabilities[0]+answer.Probabilities[1])
	// Output: team: the probabilities sum to 1.000
}

// Choose the name, the device and the precision, and turn on Kev's state cache.
func ExampleOpen() {
	m, err := catalog.Open(context.Background(), "router=../../model/kev/tiny/kev-qwen35",
		catalog.Options{Device: "cpu", Precision: "bf16", StateCache: 512 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	info := m.Info()
	fmt.Println(info.Name, info.Family, info.Device, info.Precision)
	// Output: router kev cpu bf16
}
