// Command cudagraphs compiles gavel's graphs for an A100 with the real CUDA plugin and no
// GPU, and fails if a large product or attention leaves the fast path. Nothing runs, so it
// shows neither that the answers are right nor how long they take.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"gavel/doctor/seeded"
	"gavel/model/device"
)

// NVIDIA's figures for an A100-SXM4-80GB, in operations and bytes a second. fp32 is
// without TF32, as gavel's default is.
const (
	halfPeak  = 312e12
	fp32Peak  = 19.5e12
	bandwidth = 2039e9
)

// A 16-bit model keeps its attention, DeltaNet and scorer partly in fp32.
const largestFP32Share = 0.1

// cuDNN takes 16-bit heads of up to 128 channels: all of Laya's, and none of Kev's.
var cuDNNLayers = map[string]int{"laya": 30}

var maxExecutions = map[string]int{"laya": 1, "kev": 2}

func main() {
	log.SetFlags(0)
	shapes := flag.String("shapes", "laya,kev-9b", "the seeded shapes")
	precisions := flag.String("precisions", "fp32,bf16", "the precisions")
	flag.Parse()
	if err := run(strings.Split(*shapes, ","), strings.Split(*precisions, ",")); err != nil {
		log.Fatal(err)
	}
}

func run(shapes, precisions []string) error {
	scratch, err := os.MkdirTemp("", "gavel-graphs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	c, err := newCompiler(scratch)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "shape\tprecision\tcell\ttokens\texecutions\tkernels\tlibrary calls\t"+
		"arguments, MB\tscratch, MB\tGFLOP\tin fp32\tcompiling, CPU s\troofline estimate, ms")
	var starts []string
	var faults []error
	for _, shape := range shapes {
		if seeded.Shapes[shape] == nil {
			return fmt.Errorf("unknown shape %q", shape)
		}
		for _, name := range precisions {
			precision := device.Precision(name)
			if err := precision.Check(); err != nil {
				return err
			}
			log.Printf("compiling %s in %s", shape, precision)
			t, err := traceShape(context.Background(), shape, precision, scratch)
			if err != nil {
				return err
			}
			early, err := c.compileAll(t.early)
			if err != nil {
				return err
			}
			starts = append(starts, fmt.Sprintf("%s in %s compiles %d before it is ready, in %.0f s of CPU time",
				shape, precision, len(t.early), total(early).cpu.Seconds()))
			for _, cell := range t.cells {
				graphs, err := c.compileAll(cell.executed)
				if err != nil {
					return err
				}
				sum := total(graphs)
				fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%d\t%.0f\t%.0f\t%.0f\t%.0f%%\t%.0f\t%.1f\n",
					shape, precision, cell.name, cell.tokens, len(graphs), sum.kernels, sum.libraryCalls,
					sum.arguments/1e6, sum.scratch/1e6, sum.asked.all()/1e9, 100*sum.asked.fp32/sum.asked.all(),
					sum.cpu.Seconds(), 1000*roofline(graphs).Seconds())
				for _, fault := range check(shape, precision, graphs) {
					faults = append(faults, fmt.Errorf("FAILED: %s in %s, %s: %s", shape, precision, cell.name, fault))
				}
			}
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf("\n%s\nWith no GPU, the plugin does not tune its kernels, which adds to a first start.\n",
		strings.Join(starts, "\n"))
	return errors.Join(faults...)
}

// check lists what is wrong with the graphs of one request.
func check(shape string, precision device.Precision, graphs []compiled) (faults []string) {
	if limit := maxExecutions[seeded.Shapes[shape]().Family]; len(graphs) == 0 || len(graphs) > limit {
		faults = append(faults, fmt.Sprintf("%d executions, not 1 to %d", len(graphs), limit))
	}
	for _, g := range graphs {
		if g.askedLarge.all() == 0 {
			faults = append(faults, "no large product was found")
		}
		if g.fast.fp32 < g.askedLarge.fp32 || g.fast.half < g.askedLarge.half {
			faults = append(faults, fmt.Sprintf(
				"the large products are %+v operations, and Triton and cuBLAS have %+v", g.askedLarge, g.fast))
		}
		if precision == device.FP32 {
			continue
		}
		if share := g.asked.fp32 / g.asked.all(); share > largestFP32Share {
			faults = append(faults, fmt.Sprintf("%.0f%% of the operations are in fp32", 100*share))
		}
		if g.attentions < cuDNNLayers[shape] {
			faults = append(faults, fmt.Sprintf("cuDNN has %d of %d attention layers",
				g.attentions, cuDNNLayers[shape]))
		}
	}
	return faults
}

// roofline is the least time that the products, or reading the arguments once, could take.
func roofline(graphs []compiled) time.Duration {
	seconds := 0.0
	for _, g := range graphs {
		seconds += max(g.asked.half/halfPeak+g.asked.fp32/fp32Peak, g.arguments/bandwidth)
	}
	return time.Duration(seconds * float64(time.Second))
}

// total adds up a request's graphs. They run in turn, so memory is the largest one's.
func total(graphs []compiled) (sum compiled) {
	for _, g := range graphs {
		sum.kernels += g.kernels
		sum.libraryCalls += g.libraryCalls
		sum.cpu += g.cpu
		sum.asked.fp32 += g.asked.fp32
		sum.asked.half += g.asked.half
		sum.arguments, sum.scratch = max(sum.arguments, g.arguments), max(sum.scratch, g.scratch)
	}
	return sum
}
