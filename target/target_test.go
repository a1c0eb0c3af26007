package target

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"gavel/target/cost"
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
		got, err := defaults.Parse([]string{spec}, io.Discard)
		if diff := cmp.Diff([]Target{want}, got, cmpopts.IgnoreFields(Target{}, "Start", "local")); err != nil || diff != "" {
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
		defaults := Defaults{Loading: loadingWith(map[string]string{"device": c.device, "tf32": "true"})}
		targets, err := defaults.ParseDrift([]string{c.spec}, strings.Fields(c.precisions), io.Discard)
		var names []string
		for i, target := range targets {
			names = append(names, target.Name)
			if _, rounds := target.Flags["tf32"]; rounds != (i > 0) {
				t.Errorf("%s has the flags %v", target.Name, target.Flags)
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), c.want) || err == nil && strings.Join(names, " ") != c.want {
			t.Errorf("%+v gave %v, %v", c, names, err)
		}
	}
}

func TestAPriceBelongsToATarget(t *testing.T) {
	for line, want := range map[string]string{
		"laya --hourly 0.1 --preset jev":                              "both a machine's rent and an API's",
		"laya https://a.example --preset m4,jev":                      "both a machine's rent and an API's",
		"laya,hourly=0.1,preset=jev":                                  "both a machine's rent and an API's",
		"laya --preset jev":                                           "laya runs on this machine",
		"laya https://a.example --hourly 0.1":                         "target 1 or to target 2",
		"https://a.example https://a.example,model=b --input-price 1": "target 1 or to target 2",
		"laya laya,precision=int8 127.0.0.1:8000 --hourly 0.1":        "[0.1 0] [0.1 0] [0.1 0] ",
		"laya https://a.example,preset=jev --hourly 0.1":              "[0.1 0] [0 0.042] ",
		"laya,hourly=2 https://a.example --preset jev":                "[2 0] [0 0.042] ",
		"https://a.example:1 https://a.example:2 --hourly 3":          "[3 0] [3 0] ",
	} {
		defaults, flags := Defaults{Loading: NewLoading()}, pflag.NewFlagSet("", pflag.PanicOnError)
		defaults.Price.Register(flags)
		_ = flags.Parse(strings.Fields(line))
		targets, err := defaults.Parse(flags.Args(), io.Discard)
		got := fmt.Sprint(err)
		for i := 0; err == nil && i < len(targets); i++ {
			got += fmt.Sprint([]float64{targets[i].Price.Hourly, targets[i].Price.Input}, " ")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", line, got, want)
		}
	}
}
