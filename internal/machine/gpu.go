package machine

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// nvidia-smi can take seconds to wake a card, and hangs on a faulty one.
const gpuQueryTimeout = 15 * time.Second

// GPU is an NVIDIA card.
type GPU struct {
	Name string
	// Total and Free are bytes of its memory, or 0 if unknown.
	Total, Free int64
}

// GPUs lists the cards that CUDA would see, honouring CUDA_VISIBLE_DEVICES. Cards
// are numbered in bus order, which is CUDA's too unless they are of mixed models
// and CUDA_DEVICE_ORDER is not PCI_BUS_ID.
func GPUs() []GPU {
	visible, restricted := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if restricted && visible == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), gpuQueryTimeout)
	defer cancel()
	query := exec.CommandContext(ctx, "nvidia-smi",
		"--query-gpu=uuid,memory.total,memory.free,name", "--format=csv,noheader,nounits")
	query.WaitDelay = time.Second
	output, err := query.Output()
	if err != nil {
		return nil
	}
	var cards []GPU
	var uuids []string
	for line := range strings.Lines(string(output)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ", ", 4); len(fields) == 4 {
			uuids = append(uuids, fields[0])
			cards = append(cards, GPU{Name: fields[3], Total: mebibytes(fields[1]), Free: mebibytes(fields[2])})
		}
	}
	if !restricted || len(cards) == 0 {
		return cards
	}
	return visibleCards(cards, uuids, visible)
}

// visibleCards reads numbers and starts of UUIDs up to the first that names no
// card, as CUDA does.
func visibleCards(cards []GPU, uuids []string, list string) (visible []GPU) {
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		if strings.HasPrefix(entry, "MIG-") {
			// The query knows only whole cards.
			return append(visible, GPU{Name: "a MIG instance of " + cards[0].Name})
		}
		at, err := strconv.Atoi(entry)
		if err != nil {
			at = slices.IndexFunc(uuids, func(uuid string) bool {
				return strings.HasPrefix(entry, "GPU-") && strings.HasPrefix(uuid, entry)
			})
		}
		if at < 0 || at >= len(cards) {
			break
		}
		visible = append(visible, cards[at])
	}
	return visible
}

// mebibytes is 0 for "[N/A]", which cards that share the host's memory report.
func mebibytes(text string) int64 {
	value, _ := strconv.ParseInt(text, 10, 64)
	return value << 20
}
