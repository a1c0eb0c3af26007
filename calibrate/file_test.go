package calibrate

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"gavel/internal/testutil"
	"gavel/model"
)

func versionOne() string { return string(testutil.Must(os.ReadFile("testdata/version-1.json"))) }

func written(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "calibration.json")
	testutil.Check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAVersionOneFileTempersItsBucketsOnly(t *testing.T) {
	clean := versionOne()
	for name, text := range map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       testutil.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		file := testutil.Must(Load(written(t, text)))
		if _, fitted := file.Threshold(example(model.Noul, 0, 0, 0).question()); fitted {
			t.Errorf("%s has a threshold", name)
		}
		m := testutil.Must(file.Apply(newReciter()))
		for _, c := range []struct {
			kind   model.Type
			logits []float64
			want   []float64
		}{
			{model.Choice, []float64{0, math.Log(9), math.Log(36)}, []float64{0.1, 0.3, 0.6}},
			{model.Choice, []float64{0, -900, 0}, []float64{0.5, 0, 0.5}},
			{model.Noul, []float64{0, math.Log(3)}, []float64{0.1, 0.9}},
			{model.Choice, []float64{0, math.Log(3)}, []float64{0.25, 0.75}},
		} {
			got := testutil.Must(model.Decide(t.Context(), m, example(c.kind, 0, c.logits...).Request)).Answers[0].Probabilities
			if diff := cmp.Diff(c.want, got, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
		}
	}
}

func TestVersionOneIsWrittenAsItWas(t *testing.T) {
	path := written(t, "")
	testutil.Check(testutil.Must(Load("testdata/version-1.json")).stored.save(path))
	if diff := cmp.Diff(versionOne(), string(testutil.Must(os.ReadFile(path)))); diff != "" {
		t.Error(diff)
	}
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	with := func(old, changed string) string { return strings.Replace(versionOne(), old, changed, 1) }
	for want, text := range map[string]string{
		"is empty":                   " \n",
		"over 1 MiB":                 strings.Repeat(" ", 1<<20) + versionOne(),
		"line 10 is not valid JSON":  with("0.5", "0,5"),
		"line 6 is not valid JSON":   versionOne()[:130],
		"duplicate":                  with("noul:2", "choice:3-5"),
		"no calibration file":        `[1]`,
		`not "gavel-calibration"`:    `{"temperature": [1, 1, 1]}`,
		"version 4, and this gavel":  with(`"version": 1`, `"version": 4, "novelty": 1`),
		"version is missing":         with(`"version": 1,`, ""),
		`"/version" holds the wrong`: with(`"version": 1`, `"version": "1"`),
		`"/temperature" is unknown`:  with("temperatures", "temperature"),
		`"/temperatures/noul:2"`:     with("0.5", `"0.5"`),
		`"choice:4" is not`:          with("choice:3-5", "choice:4"),
		"noul:2 is not a number":     with("0.5", "null"),
		"from 0.05 to 20":            with("0.5", "21"),
		"neither a revision":         with(newReciter().info.Revision, ""),
	} {
		path := written(t, text)
		_, err := Load(path)
		expectError(t, err, path, want, "gavel calibrate")
	}
}

func TestApplyRefusesAnotherCommitOrSubfolder(t *testing.T) {
	file := testutil.Must(Load("testdata/version-1.json"))
	for _, change := range []func(*model.Info){
		func(info *model.Info) { info.Revision = strings.Repeat("f", 40) },
		func(info *model.Info) { info.Source = "owner/repo@01234567" },
	} {
		m := newReciter()
		change(&m.info)
		if _, err := file.Apply(m); !errors.Is(err, ErrOtherCheckpoint) {
			t.Errorf("%+v: got %v", m.info, err)
		}
	}
	m := newReciter()
	m.info.Source, m.info.Name, m.info.Precision = "owner/repo/multilingual", "renamed", "int8"
	testutil.Must(file.Apply(m))
}

func TestAFolderIsKnownByItsContent(t *testing.T) {
	folder := func(weights, config string) *reciter {
		dir := t.TempDir()
		for name, text := range map[string]string{"model.safetensors": weights, "rl_agent_config.json": config, "README.md": dir} {
			testutil.Check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		return &reciter{info: model.Info{Source: dir}}
	}
	// From `sha256sum model.safetensors rl_agent_config.json | sha256sum`.
	file := testutil.Must(Load(written(t, `{"format": "gavel-calibration", "version": 1, "temperatures": {"noul:2": 2},
		"checkpoint": {"source": "elsewhere", "sha256": "fc6d8ac3cc71e63fd255ada2df03e0eea42766c85a0e57862b5dc5da04b2f74d"}}`)))
	testutil.Must(file.Apply(folder("weights", "{}")))
	for _, other := range []*reciter{folder("retrained", "{}"), folder("weights", `{"temperature": [2, 2, 2]}`), newReciter()} {
		if _, err := file.Apply(other); !errors.Is(err, ErrOtherCheckpoint) {
			t.Errorf("got %v", err)
		}
	}
}

func TestANewFileGoesByTheFingerprintOfWhatWasLoaded(t *testing.T) {
	loaded := func(source, fingerprint string) *reciter {
		return &reciter{info: model.Info{Source: source, Fingerprint: fingerprint}}
	}
	c := configFor(t, sureOfFirst(model.Choice, 2, 5))
	testutil.Must(Run(t.Context(), loaded("folder", "first"), c))
	file := testutil.Must(Load(c.Out))
	if _, err := file.Apply(loaded("folder", "second")); !errors.Is(err, ErrOtherCheckpoint) {
		t.Errorf("other weights in the same folder gave %v", err)
	}
	under := testutil.Must(file.Apply(loaded("moved", "first"))).Info().Fingerprint

	c.Examples = sureOfFirst(model.Choice, 2, 4)
	testutil.Must(Run(t.Context(), loaded("moved", "first"), c))
	refitted := testutil.Must(testutil.Must(Load(c.Out)).Apply(loaded("moved", "first"))).Info().Fingerprint
	if under == "first" || under == refitted {
		t.Errorf("two calibrations gave the fingerprints %s and %s", under, refitted)
	}
}
