package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/internal/plain"
	"gavel/target"
	"gavel/train"
)

const trainHelp = `Train fits a small model to labelled rows. It answers their questions in milliseconds, on a CPU.

Each FILE is a table with a column for each question's id, or a log of requests and replies. From a
decision log it learns the fallback's answers, and never the local model's own.

The folder is a MODEL for serve, ask, label, bench and mcp. Each question has its own temperature
and threshold, and a text that is unlike the rows gets a flat answer.

The flags under Prices and Hardware are the teacher's, but --threads holds for the training too.`

type trainFlags struct {
	config   train.Config
	teacher  string
	defaults target.Defaults
}

func newTrainCommand() *cobra.Command {
	f := trainFlags{defaults: target.Defaults{Loading: target.NewLoading()}}
	cmd := &cobra.Command{
		Use:   "train FILE...",
		Short: "Fit a fast model to labelled rows",
		Long:  trainHelp,
		Example: "  gavel train tickets.csv --questions questions.json --text-column subject,body --out head\n" +
			"  gavel serve head --fallback laya",
		Args: cobra.MinimumNArgs(1),
		RunE: f.train,
	}
	c, flags := &f.config, cmd.Flags()
	c.Read.Register(flags)
	c.Read.RegisterLabels(flags)
	flags.StringVar(&c.Out, "out", "", "`folder` to write; a head that is there is replaced")
	flags.StringVar(&c.Encoder, "encoder", "", "sentence-transformers `MODEL` of BERT's layout, by Hub id or folder "+
		"(default: all-MiniLM-L6-v2 for English, else paraphrase-multilingual-MiniLM-L12-v2)")
	flags.StringVar(&f.teacher, "teacher", "", "have `TARGET`, a model or a URL, label the rows that have no label")
	flags.Float64Var(&c.Accuracy, "accuracy", 0.95, "the `share` of right answers that a threshold must reach")
	flags.AddFlagSet(f.defaults.Loading.FlagSet)
	f.defaults.Price.Register(flags)
	plain.GroupFlags(flags, "", "questions", "text-column")
	return cmd
}

func (f *trainFlags) train(cmd *cobra.Command, args []string) (err error) {
	c := &f.config
	c.Files = args
	c.Log = cmd.ErrOrStderr()
	c.Read.Stdin = cmd.InOrStdin()
	c.Threads, err = cmd.Flags().GetInt("threads")
	if err != nil {
		return err
	}
	if err := f.readTeacher(cmd); err != nil {
		return err
	}
	report, err := train.Run(cmd.Context(), *c)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), report); err != nil {
		return err
	}
	fmt.Fprintf(c.Log, "\nTo use it: gavel serve %s\n", plain.Quoted(c.Out))
	return nil
}

// readTeacher refuses the teacher's flags without one, since they would have no effect.
func (f *trainFlags) readTeacher(cmd *cobra.Command) (err error) {
	if f.teacher == "" {
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			heading := plain.FlagHeading(flag)
			typed := flag.Annotations[setByKey] == nil // A variable may be meant for other commands.
			if typed && flag.Name != "threads" && (heading == "Hardware" || heading == "Prices") {
				err = fmt.Errorf("--%s is for a --teacher; training itself runs on the CPU", flag.Name)
			}
		})
		return err
	}
	targets, err := f.defaults.Parse([]string{f.teacher}, f.config.Log)
	if err != nil {
		return fmt.Errorf("--teacher: %w", err)
	}
	f.config.Teacher = &targets[0]
	return nil
}
