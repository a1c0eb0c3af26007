// Package train fits a head for each question of some labelled files, and writes them to a folder
// that is a model of the family head.
//
// It reads the rows (corpus.go), has a teacher label those with no label (teacher.go), and embeds
// each distinct text once (encoder.go). For each question it then fits a regression and
// cross-validates it (fit.go), calibrates it on the held-out answers (calibration.go), and says
// how good it is (report.go).
package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model/head"
	"gavel/target"
)

// Config describes a training.
type Config struct {
	// Files are tables and logs, and Read says how they are read.
	Files []string
	Read  dataset.Options
	// Out is the folder to write. A head that is there is replaced.
	Out string
	// Encoder is a Hub id or a folder. When it is empty, the language of the texts decides.
	Encoder string
	// Teacher, if set, labels the rows that have no label.
	Teacher *target.Target
	// Accuracy is the share of right answers for which thresholds are found.
	Accuracy float64
	// Threads caps the cores that are used. 0 means all.
	Threads int
	// Log gets progress and notes.
	Log io.Writer
}

func (c Config) logf(format string, args ...any) {
	fmt.Fprintln(c.Log, plain.Line(fmt.Sprintf(format, args...)))
}

func (c Config) check() error {
	switch {
	case len(c.Files) == 0:
		return errors.New("there is no file to learn from")
	case c.Out == "":
		return errors.New("--out is missing; name the folder to write")
	case !(c.Accuracy > 0 && c.Accuracy <= 1):
		return fmt.Errorf("--accuracy is %v; give a share above 0 and up to 1, such as 0.95", c.Accuracy)
	case c.Threads < 0:
		return fmt.Errorf("--threads is %d; give a number of cores, or 0 for all", c.Threads)
	}
	return head.CheckFolder(c.Out)
}

// Run trains a head and writes its folder.
func Run(ctx context.Context, c Config) (*Report, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	c.Log = cmp.Or(c.Log, io.Discard)
	c.Threads = cmp.Or(c.Threads, runtime.GOMAXPROCS(0))

	corpus, err := readCorpus(ctx, c)
	if err != nil {
		return nil, err
	}
	if c.Teacher == nil {
		// This need not wait for the encoder's download.
		if err := corpus.checkLabels(); err != nil {
			return nil, err
		}
	}
	encoder, err := openEncoder(ctx, c, corpus.rows)
	if err != nil {
		return nil, err
	}
	defer encoder.close()
	if err := corpus.tokenize(encoder.Tokenizer); err != nil {
		return nil, err
	}
	if err := corpus.teach(ctx, c); err != nil {
		return nil, err
	}
	if err := corpus.checkLabels(); err != nil {
		return nil, err
	}
	tasks, texts := corpus.tasks()
	if err := encoder.embed(ctx, texts, c.Log); err != nil {
		return nil, err
	}

	trained, report, err := fitHead(ctx, c, tasks, texts)
	if err != nil {
		return nil, err
	}
	trained.Encoder = encoder.id
	if err := trained.Save(ctx, c.Out, encoder.checkpoint.Files(), report.card(trained)); err != nil {
		return nil, err
	}
	return report, nil
}
