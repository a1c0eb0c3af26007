package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"gavel/serve"
)

func TestServeRepliesAsAskPrints(t *testing.T) {
	t.Setenv("GAVEL_API_KEY", "secret")
	url := startServe(t, "tiny="+tinyLaya, "second="+tinyLaya)
	post := func(key string) (int, string) {
		request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(ticketRequest))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return response.StatusCode, timingField.ReplaceAllString(string(body), "")
	}
	if status, body := post("guess"); status != http.StatusUnauthorized {
		t.Errorf("a wrong key got %d %s", status, body)
	}
	want := askJSON(t, ticketRequest)
	if status, got := post("secret"); status != http.StatusOK || got != want {
		t.Errorf("got %d %s, and ask prints %s", status, got, want)
	}
}

func TestServeFailsWithTheNextStep(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	absent := filepath.Join(t.TempDir(), "absent")
	runGavel(t, "", "serve", absent, "--addr", busy.Addr().String()).expectFailure(t, "already in use", "--addr")
	runGavel(t, "", "serve", absent, "--addr", "8008").expectFailure(t, "HOST:PORT")
	runGavel(t, "", "serve", absent, "--addr", "").expectFailure(t, "HOST:PORT")
	runGavel(t, "", "serve", absent, "--addr", "127.0.0.1:0").expectFailure(t, "absent")
	runGavel(t, "", "serve", "a="+tinyLaya, "a="+tinyLaya, "--addr", "127.0.0.1:0").expectFailure(t, `two models are named "a"`)
}

func TestFlagsReachTheServer(t *testing.T) {
	var got serve.Config
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	registerServerFlags(flags, &got)
	registerRequestFlags(flags, &got)
	err := flags.Parse(strings.Fields(`--max-body-bytes 1 --max-depth 2 --max-questions 3 --max-text-bytes 4 --max-row-tokens 5
		--max-request-tokens 6 --max-queue-tokens 7 --header-timeout 8s --read-timeout 9m --batch-tokens 10
		--max-reply-bytes 11 --max-request-memory 12MiB --drain-timeout 13s
		--allow-host a,b --allow-host c --allow-origin d --default-model e --latency-ms`))
	want := serve.Config{
		Overflow: "fit", BatchTokens: 10, AllowedHosts: []string{"a", "b", "c"}, AllowedOrigins: []string{"d"}, DefaultModel: "e", LatencyField: true,
		Limits: serve.Limits{
			BodyBytes: 1, Depth: 2, Questions: 3, TextBytes: 4, RowTokens: 5, RequestTokens: 6, QueueTokens: 7,
			HeaderTime: 8 * time.Second, ReadTime: 9 * time.Minute, ReplyBytes: 11, RequestMemory: 12 << 20, DrainTime: 13 * time.Second,
		},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}

	runGavel(t, "", "serve", "--read-timeout", "30").expectFailure(t, "--read-timeout", "such as 30s")
	runGavel(t, "", "serve", "--log-level", "loud").expectFailure(t, "--log-level", "debug, info")
}

func TestARefusedFirstRunDoesNotSayThatItListens(t *testing.T) {
	newLocalHub(t).misbehave(http.MethodHead, sendStatus(403))
	got := runGavel(t, "", "serve", "me/laya", "--addr", "127.0.0.1:0")
	if got.expectFailure(t, "HF_ENDPOINT", "folder"); strings.Contains(got.stderr, "Listening") || strings.Contains(got.stderr, "stopping") {
		t.Errorf("got %+v", got)
	}
}

func TestServeEndsWithinItsDrainTimeEvenIfTheDeviceIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start := time.Now()
		err := endWithin(ctx, 20*time.Second, func() error { <-t.Context().Done(); return nil })
		if took := time.Since(start); err != nil || took != time.Hour+19*time.Second {
			t.Errorf("got %v after %v", err, took)
		}
	})
}

func TestServeAcceptsEveryKey(t *testing.T) {
	s := startServer(t, tinyLaya, "--api-key", "a", "--api-key", "b,c")
	for key, want := range map[string]int{"a": 200, "b,c": 200, "b": 401} {
		if got := s.post(ticketRequest, "Authorization: Bearer "+key); got.status != want {
			t.Errorf("the key %s got %d, want %d", key, got.status, want)
		}
	}
}
