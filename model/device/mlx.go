package device

import (
	"fmt"
	"slices"
)

// oldestMLX is the first version whose interface go-darwinml's bridge fits.
// scripts/release/stage.sh holds the headers to it too.
var oldestMLX = []int{0, 32, 4}

// checkMLX takes the backend's description, which starts with the library's version.
func checkMLX(description string) error {
	found := make([]int, 3)
	_, err := fmt.Sscanf(description, "MLX %d.%d.%d", &found[0], &found[1], &found[2])
	if err != nil || slices.Compare(found, oldestMLX) < 0 {
		return fmt.Errorf("it needs MLX %d.%d.%d or newer, and found %q; run `brew upgrade mlx`",
			oldestMLX[0], oldestMLX[1], oldestMLX[2], description)
	}
	return nil
}
