//go:build parity

package parity_test

import (
	"context"
	"errors"
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/catalog"
	"gavel/model/family"
	"gavel/model/parity"
	"gavel/weights"
)

var (
	standin  = flag.String("standin", "", "the stand-in's folder")
	kevShape = flag.String("kev-shape", "", "the folder of the seeded Kev of the 0.8B shape")
	python   = flag.String("python", "python3", "the Python that has the oracles' packages")
	settings = flag.String("settings", "cpu/fp32,cpu/bf16,auto/auto,xla/fp32", "the device/precision pairs to hold to the oracle")
	every    = flag.Int("every", 1, "if above 1, compare only every Nth case (more of a short recording), and none over 1,500 tokens")
)

func TestFullSizeStandIn(t *testing.T) {
	holdFullSizeTo(t, *standin, "testdata/standin.jsonl.gz")
}

func TestFullSizeKevShape(t *testing.T) {
	holdFullSizeTo(t, *kevShape, "testdata/kev-0.8b-shape.jsonl.gz")
}

func TestRealLaya(t *testing.T) {
	for _, name := range []string{"laya", "laya-multilingual", "laya-typed"} {
		t.Run(name, func(t *testing.T) { holdFullSizeTo(t, name, recordReal(t, name, "record_laya.py")) })
	}
}

func TestRealKev(t *testing.T) {
	holdFullSizeTo(t, "kev-0.8b", recordReal(t, "kev-0.8b", "record_kev.py"))

	// A third party published these for kev-0.8b v1.0 in fp32; the logit is after
	// the checkpoint's temperature.
	const logit, temperature = 1.2321478, 2.3510958125672174
	tokens := []int32{248060, 9419, 1017, 248061, 35728, 799, 13, 248049, 3138, 248050, 248062}
	m := testutil.Must(catalog.Open(t.Context(), "kev-0.8b", catalog.Options{Device: "cpu", Precision: "fp32"}))
	defer m.Close()
	request := testutil.Must(model.ParseRequest([]byte(`{"state": "Hello there", "questions": {"q": {"type": "choice", "instructions": "Pick one.", "criteria": {"only": null}}}}`)))
	testutil.Must(m.Answer(t.Context(), request, func(ctx context.Context, rows []model.Row) ([]model.Output, error) {
		outputs := testutil.Must(m.Run(ctx, rows))
		if got := slices.Concat(rows[0].Prefix, rows[0].Tokens); !slices.Equal(got, tokens) {
			t.Errorf("tokens are %v, and the published ones %v", got, tokens)
		}
		if got := float64(outputs[0].Logits[0]) / temperature; math.Abs(got-logit) > 1e-4 {
			t.Errorf("the logit is %v, and the published one %v", got, logit)
		}
		return outputs, nil
	}))
}

// Upstream reads more of its repository than gavel pulls, so it is given the id.
func TestRealDecider(t *testing.T) {
	e := family.Named("decider").Catalog[0]
	pullReal(t, e.Name, "record_decider.py")
	holdFullSizeTo(t, e.Name, record(t, e.Repo+"@"+e.Revision, "record_decider.py"))
}

// refused remembers a refusal, so that the Hub is asked once for each family.
var refused = map[string]error{}

// recordReal downloads a catalog model and has its oracle record it.
func recordReal(t *testing.T, name, script string) (recording string) {
	return record(t, pullReal(t, name, script), script)
}

func pullReal(t *testing.T, name, script string) (dir string) {
	dir, err := "", refused[script]
	if err == nil {
		dir, err = catalog.Pull(t.Context(), name, catalog.Options{Log: os.Stderr})
	}
	if errors.Is(err, weights.ErrRefused) || errors.Is(err, weights.ErrOffline) {
		refused[script] = err
		t.Skipf("real weights not run: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return dir
}

func record(t *testing.T, checkpoint, script string) (recording string) {
	recording = filepath.Join(t.TempDir(), "real.jsonl")
	if output, err := exec.CommandContext(t.Context(), *python, "../../scripts/oracles/"+script, checkpoint, recording).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return recording
}

func holdFullSizeTo(t *testing.T, spec, recording string) {
	if spec == "" {
		t.Fatal("name the checkpoint with -standin or -kev-shape; `make parity` does")
	}
	all := testutil.Must(parity.Read(recording))
	index, step := -1, max(min(*every, len(all)/4), 1)
	cases := parity.Select(all, func(c parity.Case) bool {
		index++
		return !c.DateFacts && (*every == 1 || index%step == 0 && c.InputTokens <= 1500)
	})
	for setting := range strings.SplitSeq(*settings, ",") {
		t.Run(setting, func(t *testing.T) {
			device, precision, _ := strings.Cut(setting, "/")
			m := testutil.Must(catalog.Open(t.Context(), spec, catalog.Options{Device: device, Precision: precision, CompileOnDemand: true, CacheDir: catalog.Off}))
			defer m.Close()
			holdTo(t, m, cases)
		})
	}
}
