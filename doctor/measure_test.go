package doctor

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gavel/model/device"
)

func TestMeasuringTimesEveryPrecisionThatAutoMayTake(t *testing.T) {
	if len(device.Kernels()) == 0 {
		t.Skip("the peak is measured only on x86")
	}
	var report strings.Builder
	d := &doctor{out: &report}
	if err := d.measure(t.Context(), `{"model_type": "modernbert", "vocab_size": 64, "num_hidden_layers": 1,
		"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 1}`); err != nil {
		t.Fatal(err)
	}
	var precisions []string
	for _, match := range regexp.MustCompile(`(?m)^  (\w+) `).FindAllStringSubmatch(report.String(), -1) {
		precisions = append(precisions, match[1])
	}
	if strings.Join(precisions, " ") != "model int8 hybrid int16 fp32" || strings.Count(report.String(), "route") != 4 {
		t.Fatal(report.String())
	}
	shares := regexp.MustCompile(`(?:short|route|multi) .* (\d+)% of the peak`).FindAllStringSubmatch(report.String(), -1)
	if len(shares) != 6 || strings.Count(report.String(), "the cores' peak is") != 2 {
		t.Fatal(report.String())
	}
	for _, share := range shares {
		if percent, _ := strconv.Atoi(share[1]); percent > 100 {
			t.Error(share[0])
		}
	}
}
