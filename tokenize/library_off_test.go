//go:build !hftokenizers

package tokenize

import "testing"

func TestRefusalNamesTheBuildTag(t *testing.T) {
	_, err := Load(edited(t, "english", `"NFC"`, `"NFKC"`))
	checkError(t, err, `the normalizer "NFKC"; build with -tags hftokenizers`)
}
