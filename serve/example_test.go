//go:build !noengine

package serve_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"

	"gavel/model/catalog"
	"gavel/serve"
)

// Serve a model, ask it over HTTP, and stop. Put "laya" in place of the folder,
// which holds a tiny checkpoint with random weights.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	m, err := catalog.Open(ctx, "router=../model/laya/tiny/laya-english", catalog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	server, err := serve.New(serve.Config{}, m)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		defer stop()
		ask("http://" + listener.Addr().String())
	}()
	if err := server.Serve(ctx, listener); err != nil {
		log.Fatal(err)
	}
	// Output: 200 OK: router gave a noul
}

func ask(address string) {
	response, err := http.Post(address+"/v1/systemone", "application/json", strings.NewReader(
		`{"state": "I was charged twice.", "questions": {"refund": {"type": "noul", "instructions": "A refund is due."}}}`))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct {
		Model   string
		Answers map[string]struct{ Type string }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s gave a %s\n", response.Status, reply.Model, reply.Answers["refund"].Type)
}
