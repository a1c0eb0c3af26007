package laya

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/parity"
	"gavel/weights"
)

// folder is a copy of a tiny checkpoint, for a test to change.
type folder string

func copyOf(t *testing.T, name string) folder { return folder(familytest.CopyTiny(t, name)) }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) rewrite(name string, change func([]byte) []byte) {
	testutil.Check(os.WriteFile(f.path(name), change(testutil.Must(os.ReadFile(f.path(name)))), 0o600))
}

// set changes the keys of a JSON file, and removes those whose value is nil.
func (f folder) set(name string, changes map[string]any) {
	f.rewrite(name, func(text []byte) []byte {
		var config map[string]any
		testutil.Check(json.Unmarshal(text, &config))
		maps.Copy(config, changes)
		maps.DeleteFunc(config, func(_ string, value any) bool { return value == nil })
		return testutil.Must(json.Marshal(config))
	})
}

// tensors replaces each tensor with those that change returns.
func (f folder) tensors(change func(weights.Tensor) []weights.Tensor) {
	set := testutil.Must(weights.OpenSafetensors(f.path(weightsFile)))
	defer set.Close()
	var changed []weights.Tensor
	for _, name := range set.Names() {
		tensor, _ := set.Tensor(name)
		changed = append(changed, change(tensor)...)
	}
	testutil.Check(weights.WriteSafetensors(f.path(weightsFile), changed, nil))
}

func (f folder) tensor(name string, change func(weights.Tensor) []weights.Tensor) {
	f.tensors(func(tensor weights.Tensor) []weights.Tensor {
		if tensor.Name == name {
			return change(tensor)
		}
		return []weights.Tensor{tensor}
	})
}

func (f folder) load(t *testing.T) (model.Model, error) {
	return familytest.Load(t, "laya", string(f), familytest.CPU(t), family.Options{})
}

func TestABadCheckpointGetsOneLineWithItsCause(t *testing.T) {
	type fault struct {
		spoil func(folder)
		want  []string
	}
	setting := func(file, key string, value any, want ...string) fault {
		return fault{func(f folder) { f.set(file, map[string]any{key: value}) }, append(want, filepath.Base(file))}
	}
	const scorer = "scorer.1.weight"
	changed := func(change func(weights.Tensor) []weights.Tensor, want ...string) fault {
		return fault{func(f folder) { f.tensor(scorer, change) }, append(want, weightsFile)}
	}
	faults := map[string]fault{
		"truncated weights": {
			func(f folder) { f.rewrite(weightsFile, func(data []byte) []byte { return data[:len(data)/2] }) },
			[]string{weightsFile, "truncated"},
		},
		"missing tensor": changed(func(weights.Tensor) []weights.Tensor { return nil }, scorer),
		"extra tensor": changed(func(tensor weights.Tensor) []weights.Tensor {
			extra := tensor
			extra.Name = "pooler.weight"
			return []weights.Tensor{tensor, extra}
		}, "pooler.weight"),
		"misshapen tensor": changed(func(tensor weights.Tensor) []weights.Tensor {
			tensor.Shape = []int{64, 256}
			return []weights.Tensor{tensor}
		}, scorer, "[64 256]", "[128 128]"),
		"unknown architecture":  setting(encoderFile, "model_type", "deberta-v2", "deberta-v2", "modernbert"),
		"unknown layout":        setting(configFile, "option_layout", "stacked", "option_layout", "stacked"),
		"two temperatures":      setting(configFile, "temperature", []int{1, 1}, "temperature has 2"),
		"no row":                setting(configFile, "max_len", 0, "max_len"),
		"negative head layers":  setting(configFile, "head_layers", -1, "head_layers"),
		"unknown special token": setting(specialsFile, "mask_token", "<blank>", "mask_token", "<blank>"),
		"too few head layers":   {setting(configFile, "head_layers", 1).spoil, []string{"head.layers.1."}},
		"too many head layers":  {setting(configFile, "head_layers", 3).spoil, []string{"head.layers.2."}},
		"small vocabulary":      {setting(encoderFile, "vocab_size", 100).spoil, []string{tokenizerFile, "100"}},
	}
	const noJSON = "unexpected end of JSON"
	for file, cause := range map[string]string{configFile: noJSON, encoderFile: noJSON, specialsFile: noJSON,
		tokenizerFile: "unexpected EOF", weightsFile: "empty"} {
		faults["empty "+file] = fault{func(f folder) { f.rewrite(file, func([]byte) []byte { return nil }) }, []string{file, cause}}
		faults["no "+file] = fault{func(f folder) { testutil.Check(os.Remove(f.path(file))) }, []string{"has no file " + file}}
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			f := copyOf(t, "laya-english")
			fault.spoil(f)
			_, err := f.load(t)
			// The folder's name repeats the test's.
			message := strings.ReplaceAll(fmt.Sprint(err), string(f), "")
			if err == nil || strings.Contains(message, "\n") ||
				slices.ContainsFunc(fault.want, func(part string) bool { return !strings.Contains(message, part) }) {
				t.Errorf("got %q, want one line with %q", message, fault.want)
			}
		})
	}
}

func TestOtherSpellingsOfAConfigMatchTheOracle(t *testing.T) {
	transformers4 := func(localTheta float64) func(folder) {
		return func(f folder) {
			f.set(encoderFile, map[string]any{"layer_types": nil, "rope_parameters": nil,
				"global_rope_theta": 160000, "local_rope_theta": localTheta})
		}
	}
	windows := func(f folder) {
		for _, file := range []string{configFile, encoderFile, specialsFile, tokenizerFile} {
			f.rewrite(file, func(text []byte) []byte { return []byte("\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")) })
		}
	}
	for name, c := range map[string]struct {
		checkpoint string
		respell    func(folder)
	}{
		"BOM and CRLF":                 {"laya-english", windows},
		"transformers 4":               {"laya-english", transformers4(10000)},
		"transformers 4, multilingual": {"laya-multilingual", transformers4(160000)},
	} {
		t.Run(name, func(t *testing.T) {
			f := copyOf(t, c.checkpoint)
			c.respell(f)
			report := testutil.Must(parity.Compare(t.Context(), testutil.Must(f.load(t)), testutil.Must(parity.Read(f.path(parity.Expected)))[:5]))
			if err := report.Within(parity.ToleranceFor("laya", device.FP32)); err != nil {
				t.Error(err)
			}
		})
	}
}

// A head layer whose outputs are zero adds nothing. So a shorter head must answer
// as the two layers do, which the oracle checks, once the others are zeroed.
func TestAHeadOfNoLayerOrOne(t *testing.T) {
	r := testutil.Must(model.ParseRequest([]byte(`{"state": "I was charged twice.", "questions": {
		"team": {"type": "choice", "instructions": "Who handles this?", "criteria": ["billing", "shipping", "sales"]}}}`)))
	answer := func(f folder) []float64 {
		return testutil.Must(model.Decide(t.Context(), testutil.Must(f.load(t)), r)).Answers[0].Probabilities
	}
	for layers := range 2 {
		beyond := func(name string) bool {
			return strings.HasPrefix(name, "head.layers.") && name >= fmt.Sprintf("head.layers.%d.", layers)
		}
		short, zeroed := copyOf(t, "laya-english"), copyOf(t, "laya-english")
		short.set(configFile, map[string]any{"head_layers": layers})
		short.tensors(func(tensor weights.Tensor) []weights.Tensor {
			if beyond(tensor.Name) {
				return nil
			}
			return []weights.Tensor{tensor}
		})
		whole := answer(zeroed)
		zeroed.tensors(func(tensor weights.Tensor) []weights.Tensor {
			if beyond(tensor.Name) {
				tensor.Data = make([]byte, len(tensor.Data))
			}
			return []weights.Tensor{tensor}
		})
		var same, other parity.Report
		got := answer(short)
		same.Note("zeroed", got, answer(zeroed))
		other.Note("whole", got, whole)
		if same.LargestMove > 1e-5 || other.LargestMove < 1e-3 {
			t.Errorf("%d layers: %v; %v", layers, same, other)
		}
	}
}
