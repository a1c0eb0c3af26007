package display

import (
	"strings"
	"testing"

	"gavel/model/catalog"
)

func TestListSaysWhatFits(t *testing.T) {
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	inventory, err := catalog.List(t.Context(), catalog.Options{CacheDir: catalog.Off})
	if err != nil {
		t.Fatal(err)
	}
	table := inventoryTable(inventory, []memoryPool{{"memory", 16e9, listedPrecisions}, {"GPU", 8e9, []string{"fp32", "bf16"}}, {"other", 0, nil}})
	for _, part := range []string{"fp32 bf16 int8 bf16 ? Apache-2.0 kev-9b", " GB bf16 int8 none ? ", "Free GPU: 8.0 GB"} {
		if !strings.Contains(strings.Join(strings.Fields(table), " "), part) {
			t.Errorf("the table lacks %q:\n%s", part, table)
		}
	}
}
