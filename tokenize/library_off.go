//go:build !hftokenizers

package tokenize

import "fmt"

func loadRefused(_ string, refusal error) (Tokenizer, error) {
	return nil, fmt.Errorf("%w; build with -tags hftokenizers to use Hugging Face's library "+
		"(see scripts/release/libtokenizers.sh)", refusal)
}
