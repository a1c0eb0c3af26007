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
	// CUDA is the newest major version that the card and its driver run.
	CUDA int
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
	const fields = "uuid,memory.total,memory.free,driver_version,name"
	rows, err := queryGPUs(ctx, fields+",compute_cap")
	if err != nil {
		// An old driver refuses the last field, and is too old whatever the card.
		rows, _ = queryGPUs(ctx, fields+",uuid")
	}
	var cards []GPU
	var uuids []string
	for _, row := range rows {
		last := len(row) - 1
		uuids = append(uuids, row[0])
		cards = append(cards, GPU{
			Name: strings.Join(row[4:last], ", "), Total: mebibytes(row[1]), Free: mebibytes(row[2]),
			CUDA: newestCUDA(row[3], row[last]),
		})
	}
	if !restricted || len(cards) == 0 {
		return cards
	}
	return visibleCards(cards, uuids, visible)
}

// queryGPUs asks nvidia-smi for six fields. A name's commas make a row longer.
func queryGPUs(ctx context.Context, fields string) (rows [][]string, err error) {
	query := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu="+fields, "--format=csv,noheader,nounits")
	query.WaitDelay = time.Second
	output, err := query.Output()
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(output)) {
		if row := strings.Split(strings.TrimSpace(line), ", "); len(row) >= 6 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// newestCUDA follows JAX's installation guide. CUDA 13 dropped the cards before Turing.
func newestCUDA(driverVersion, computeCapability string) int {
	major, _, _ := strings.Cut(driverVersion, ".")
	driver, _ := strconv.Atoi(major)
	capability, _ := strconv.ParseFloat(computeCapability, 64)
	switch {
	case driver >= 580 && capability >= 7.5:
		return 13
	case driver >= 525:
		return 12
	default:
		return 11
	}
}

// visibleCards reads numbers and starts of UUIDs up to the first that names no
// card, as CUDA does.
func visibleCards(cards []GPU, uuids []string, list string) (visible []GPU) {
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		if strings.HasPrefix(entry, "MIG-") {
			// The query knows only whole cards.
			return append(visible, GPU{Name: "a MIG instance of " + cards[0].Name, CUDA: cards[0].CUDA})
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
