// Command cudagraphs compiles gavel's graphs for an A100 and an H100 with the real CUDA plugins
// and no GPU, and fails if a large product or attention leaves the fast path. Nothing runs, so
// it shows neither that the answers are right nor how long they take.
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

	"gavel/doctor/seeded"
	"gavel/model/device"
	"gavel/model/device/pjrt"
	"gavel/model/family"
)

// selfCheck is the shape that stands for the tiny models of every family.
const selfCheck = "self-check"

// A 16-bit model keeps its attention, DeltaNet and scorer partly in fp32.
const largestFP32Share = 0.1

// cuDNN takes 16-bit heads of up to 128 channels: all of Laya's, and none of Kev's.
var cuDNNLayers = map[string]int{"laya": 30}

var maxExecutions = map[string]int{"laya": 1, "kev": 2}

func main() {
	log.SetFlags(0)
	names := flag.String("cards", "a100,h100", "the cards")
	shapes := flag.String("shapes", selfCheck+",laya,kev-9b", "the seeded shapes, of full size")
	precisions := flag.String("precisions", "fp32,bf16", "the precisions")
	flag.Parse()
	for name := range strings.SplitSeq(*names, ",") {
		target, known := cards[name]
		if !known {
			log.Fatalf("unknown card %q", name)
		}
		err := run(context.Background(), target, strings.Split(*shapes, ","), strings.Split(*precisions, ","))
		if err != nil {
			log.Fatal(err)
		}
	}
}

// report is the check of one card.
type report struct {
	card
	*compiler
	table  *tabwriter.Writer
	faults []error
}

func run(ctx context.Context, target card, shapes, precisions []string) error {
	scratch, err := os.MkdirTemp("", "gavel-graphs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if _, _, err := pjrt.Install(ctx, string(pjrt.CPU), os.Stderr); err != nil {
		return err
	}
	c, err := newCompiler(ctx, target, scratch)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s, with the %s plugin. With no GPU it does not tune its kernels, which adds to a first start.\n",
		target.name, target.build)
	r := report{card: target, compiler: c, table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	fmt.Fprintln(r.table, "shape\tprecision\tcell\ttokens\texecutions\tkernels\tlibrary calls\t"+
		"arguments, MB\tscratch, MB\tGFLOP\tin fp32\tcompiling, CPU s\troofline estimate, ms")
	for _, shape := range shapes {
		for _, name := range precisions {
			precision := device.Precision(name)
			if err := precision.Check(); err != nil {
				return err
			}
			switch {
			case shape == selfCheck:
				err = r.addSelfCheck(ctx, precision)
			case seeded.Shapes[shape] != nil:
				err = r.addShape(ctx, shape, precision)
			default:
				err = errors.New("there is no such shape")
			}
			if err != nil {
				return fmt.Errorf("%s in %s: %w", shape, precision, err)
			}
		}
	}
	return errors.Join(append(r.faults, r.table.Flush())...)
}

// addSelfCheck compiles what a GPU gets first. Those graphs are too small to be held to a fast path.
func (r *report) addSelfCheck(ctx context.Context, precision device.Precision) error {
	for _, kind := range family.All() {
		for _, tiny := range kind.Tiny {
			programs, err := traceSelfCheck(ctx, kind, tiny, precision, r.folder)
			if err != nil {
				return err
			}
			graphs, err := r.compileAll(programs)
			if err != nil {
				return fmt.Errorf("%s: %w", tiny.Name, err)
			}
			fmt.Printf("%s in %s compiles %d for its self-check, in %.0f s of CPU time\n",
				tiny.Name, precision, len(graphs), total(graphs).cpu.Seconds())
		}
	}
	return nil
}

func (r *report) addShape(ctx context.Context, shape string, precision device.Precision) error {
	t, err := traceShape(ctx, shape, precision, r.folder)
	if err != nil {
		return err
	}
	early, err := r.compileAll(t.early)
	if err != nil {
		return err
	}
	fmt.Printf("%s in %s compiles %d before it is ready, in %.0f s of CPU time\n",
		shape, precision, len(early), total(early).cpu.Seconds())
	for _, cell := range t.cells {
		graphs, err := r.compileAll(cell.executed)
		if err != nil {
			return err
		}
		sum := total(graphs)
		fmt.Fprintf(r.table, "%s\t%s\t%s\t%d\t%d\t%d\t%d\t%.0f\t%.0f\t%.0f\t%.0f%%\t%.0f\t%.1f\n",
			shape, precision, cell.name, cell.tokens, len(graphs), sum.kernels, sum.libraryCalls,
			sum.arguments/1e6, sum.scratch/1e6, sum.asked.all()/1e9, 100*sum.asked.fp32/sum.asked.all(),
			sum.cpu.Seconds(), 1000*r.roofline(graphs))
		for _, fault := range check(shape, precision, graphs) {
			r.faults = append(r.faults, fmt.Errorf("FAILED: %s in %s, %s: %s", shape, precision, cell.name, fault))
		}
	}
	return nil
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
