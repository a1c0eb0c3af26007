//go:build parity

package bert

import (
	"testing"

	"gavel/internal/testutil"
	"gavel/weights"
)

// These are downloads of 91, 480 and 134 MB.
func TestRealEncodersMatchSentenceTransformers(t *testing.T) {
	for recording, id := range map[string]string{
		"minilm":       "sentence-transformers/all-MiniLM-L6-v2",
		"multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
		"e5":           "intfloat/e5-small-v2",
	} {
		t.Run(recording, func(t *testing.T) {
			compare(t, testutil.Must(weights.Hub(id, "", weights.HubOptions{})), recording)
		})
	}
}
