package bulk

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gavel/target/endpoint"
)

// ErrModelChanged marks a refusal to put the answers of two models in one job.
var ErrModelChanged = errors.New("the answers of two models would be mixed")

const (
	modelSettings      = "model's "
	fingerprintSetting = modelSettings + "fingerprint"
)

// placeSettings say where a model is, which does not matter once its content is known.
var placeSettings = []string{"target", modelSettings + "source", modelSettings + "revision"}

func digest(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// settings hold no key: what may have one is there as a digest. Facts are what the server says of its model.
func (a *asker) settings(facts map[string]string) map[string]string {
	t := a.config.Target
	flags := maps.Clone(t.Flags)
	delete(flags, "threads")
	delete(flags, "cache-dir")
	source := t.Source
	if !t.IsLocal() {
		source = endpoint.Public(a.client.URL)
	}
	settings := map[string]string{
		"target":           digest(source, t.Model, t.Extra, flags),
		"target's options": digest(t.Model, t.Extra, flags),
	}
	maps.Copy(settings, a.config.Settings)
	for name, fact := range facts {
		settings[modelSettings+name] = fact
	}
	return settings
}

// checkSettings refuses to add to the answers of other settings. It lets one pass that a server no longer tells.
func (j *journal) checkSettings(now map[string]string, allowModelChange bool) error {
	earlier := j.head.Settings
	sameContent := now[fingerprintSetting] != "" && now[fingerprintSetting] == earlier[fingerprintSetting]
	for _, name := range slices.Sorted(maps.Keys(now)) {
		was, known := earlier[name]
		switch {
		case !known || was == now[name]:
		case sameContent && slices.Contains(placeSettings, name):
		case !strings.HasPrefix(name, modelSettings):
			return j.otherRun(name, errors.New("its answers do not apply"))
		case !allowModelChange:
			return j.otherRun(strings.Replace(name, "fingerprint", "weights or calibration", 1), ErrModelChanged)
		}
	}
	return nil
}

func (j *journal) otherRun(setting string, consequence error) error {
	return fmt.Errorf("%s is from a run that differs in its %s, so %w; "+
		"repeat that run, or delete the file to start again", j.path, setting, consequence)
}

// checkModel holds every result to the model of the first. A server may restart or reload at any
// time, and an alias such as jev-latest may move. The name counts only where there is no fingerprint.
func (a *asker) checkModel(r *Result) error {
	if a.config.AllowModelChange {
		return nil
	}
	a.modelName = cmp.Or(a.modelName, r.Model)
	a.fingerprint = cmp.Or(a.fingerprint, r.Fingerprint)
	var change string
	switch {
	case r.Fingerprint != "" && r.Fingerprint != a.fingerprint:
		change = "other weights or another calibration than before"
	case r.Fingerprint == "" && r.Model != "" && r.Model != a.modelName:
		change = fmt.Sprintf("%q in place of %q", r.Model, a.modelName)
	default:
		return nil
	}
	remedy := "start again"
	if a.journal.path != "" {
		remedy = fmt.Sprintf("put the first back and repeat the command, or delete %s to start again", a.journal.path)
	}
	return fmt.Errorf("%s now answers with %s, so %w; %s", a.client.Name(), change, ErrModelChanged, remedy)
}
