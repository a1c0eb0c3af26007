package target

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"gavel/bench/cost"
)

func TestBenchTargets(t *testing.T) {
	defaults := Defaults{Loading: NewLoading()}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(defaults.Loading.FlagSet)
	defaults.Price.Register(flags)
	if err := flags.Parse([]string{"--threads", "2", "--precision", "fp32", "--hourly", "0.1"}); err != nil {
		t.Fatal(err)
	}
	inherited := cost.Price{Hourly: 0.1}
	for spec, want := range map[string]Target{
		"laya":           {Source: "laya", Price: inherited, Flags: map[string]string{"threads": "2", "precision": "fp32"}},
		"localhost:8008": {Source: "http://localhost:8008", Price: inherited},
		"http://h/?a=b":  {Source: "http://h/?a=b", Price: inherited},
		"owner/kev@v1,device=cuda,precision=bf16,date-facts,hourly=2": {
			Name: "kev@v1 cuda bf16 date-facts=true", Source: "owner/kev@v1", Price: cost.Price{Hourly: 2},
			Flags: map[string]string{"threads": "2", "precision": "bf16", "device": "cuda", "date-facts": "true"},
		},
		`my llm=https://h/v1/chat/completions,extra={"provider":{"order":["a","b"]}},model=o/m:free,hardware="a, b",key-env=K,input-price=3`: {
			Name: "my llm", Source: "https://h/v1/chat/completions", Model: "o/m:free", Extra: `{"provider":{"order":["a","b"]}}`,
			Hardware: "a, b", KeyVariable: "K", Price: cost.Price{Input: 3},
		},
	} {
		got, err := defaults.parse(spec, io.Discard)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Target{}, "Start")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", spec, err, diff)
		}
	}
}

func TestDriftChoosesItsTargets(t *testing.T) {
	for _, c := range []struct{ device, spec, precisions, want string }{
		{"cpu", "laya", "", "fp32 bf16 int8 auto"},
		{"cuda", "laya", "", "fp32 bf16 auto"},
		{"cpu", "laya", "int8 fp32 int8", "fp32 int8"},
		{"cpu", "peer=http://127.0.0.1:1", "", "peer"},
		{"cpu", "http://127.0.0.1:1", "bf16", "--precisions applies to a model"},
		{"cpu", "laya", "int4", `--precisions: unknown precision "int4"`},
		{"cpu", "laya,threads=1", "", "the model takes no options"},
	} {
		defaults := Defaults{Loading: loadingWith(map[string]string{"device": c.device, "tf32": "true", "guard": "on"})}
		targets, err := defaults.ParsePrecisions(c.spec, strings.Fields(c.precisions), io.Discard)
		var names []string
		for i, target := range targets {
			names = append(names, target.Name)
			if _, rounds := target.Flags["tf32"]; rounds != (i > 0) || (target.Flags["guard"] == "on") != (target.Name == "int8" || target.Name == "auto") {
				t.Errorf("%s has the flags %v", target.Name, target.Flags)
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), c.want) || err == nil && strings.Join(names, " ") != c.want {
			t.Errorf("%+v gave %v, %v", c, names, err)
		}
	}
}
