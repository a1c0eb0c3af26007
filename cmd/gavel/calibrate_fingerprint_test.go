package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/catalog"
	"gavel/model/tiny"
)

// Calibrations and progress files store fingerprints, so a family's files and their order must stay.
func TestCompatFingerprints(t *testing.T) {
	for name, files := range map[string]string{
		"laya-english": "rl_agent_config.json encoder/config.json tokenizer/tokenizer_config.json " +
			"tokenizer/tokenizer.json model.safetensors",
		"kev-qwen3": "head.pt tokenizer.json adapter_config.json adapter_model.safetensors base/config.json " +
			"base/model-00001-of-00002.safetensors base/model-00002-of-00002.safetensors",
		"decider-qwen3": "hobson_config.json slot_head.pt tokenizer.json lora/adapter_config.json " +
			"lora/adapter_model.safetensors base/config.json base/model.safetensors",
	} {
		var listing []byte
		for file := range strings.FieldsSeq(files) {
			content := testutil.Must(os.ReadFile(filepath.Join(tiny.Dir(name), file)))
			listing = fmt.Appendf(listing, "%x\n", sha256.Sum256(content))
		}
		got := testutil.Must(catalog.Fingerprint(t.Context(), tiny.Dir(name), catalog.Options{}))
		if got != fmt.Sprintf("%x", sha256.Sum256(listing)) {
			t.Errorf("the fingerprint of %s is not that of %s", name, files)
		}
	}
}
