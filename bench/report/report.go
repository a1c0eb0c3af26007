// Package report turns the result files of package bench, and logs of decisions, into tables and charts.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gavel/bench/internal/record"
	"gavel/dataset"
	"gavel/target/cost"
)

// Options change how costs are worked out.
type Options struct {
	// Utilizations are shares of rented time. The default is 1 and 0.1.
	Utilizations []float64
	// Prices replace the recorded ones, by target name.
	Prices map[string]cost.Price
	// Monthly, when above 0, is the number of requests a month to bill.
	Monthly float64
	// WrongRows, when set, gets the wrong answers as CSV.
	WrongRows io.Writer
}

func (o Options) withDefaults() Options {
	if len(o.Utilizations) == 0 {
		o.Utilizations = []float64{1, 0.1}
	}
	return o
}

// Report is the summary of some result files, or else of some logs.
type Report struct {
	summary summary
	logs    *logSummary
}

// summaryVersion is the version of the JSON report. In it, null is unknown.
// Version 2 has one verdict on drift, where 1 had one for each temperature.
const summaryVersion = 2

type summary struct {
	Format       string     `json:"format"`
	Version      int        `json:"version"`
	Utilizations []float64  `json:"utilizations"`
	Monthly      float64    `json:"monthly_requests,omitempty"`
	Runs         []run      `json:"runs"`
	Sections     []*section `json:"workloads"`
}

type run struct {
	File   string        `json:"file"`
	Header record.Header `json:"header"`
	// Torn says that the file's unfinished last line was left out.
	Torn bool `json:"torn_last_line"`
	// Total is the sum of its results' totals, if all are known.
	Total *float64 `json:"total_dollars"`

	attempts, replaced []record.Attempt
}

// section holds everything that was measured on the same questions.
type section struct {
	record.Workload
	// Measure is what the figures named accuracy are: that, or agreement with a log.
	Measure string `json:"measure"`
	// LogBill is for a whole log, and Logged is its replayed calls as if they were a target's.
	LogBill *logBill `json:"log_bill,omitempty"`
	Logged  *result  `json:"as_logged,omitempty"`
	// Reference names the result from which drift is measured, if any.
	Reference  string      `json:"drift_reference,omitempty"`
	Findings   []finding   `json:"findings"`
	Results    []*result   `json:"results"`
	BreakEvens []breakEven `json:"break_even"`
	// Cascades has at most one for each load.
	Cascades []*cascade `json:"cascades"`
	Notes    []string   `json:"notes"`

	// topics are the questions that have figures of their own. byType says that they are whole types.
	topics []topic
	byType bool
}

// Open reads result files, or else logs of requests and replies.
func Open(ctx context.Context, paths []string, read dataset.Options, options Options) (*Report, error) {
	logs := where(paths, func(path string) bool { return path == "-" || record.IsForeign(path) })
	switch {
	case len(logs) == len(paths) || read.RequestKey+read.ResponseKey != "":
		return loadLogs(ctx, paths, read, options)
	case len(logs) > 0:
		return nil, fmt.Errorf("%s is not a result file of gavel bench or gavel drift; "+
			"if it is a log, report it by itself", logs[0])
	}
	return Load(paths, options)
}

// Load reads result files. Targets that got the same questions share a table,
// whichever file they are in.
func Load(paths []string, options Options) (*Report, error) {
	options = options.withDefaults()
	s := summary{
		Format: "gavel-report", Version: summaryVersion, Utilizations: options.Utilizations, Monthly: options.Monthly,
	}
	for _, path := range paths {
		if err := s.read(path); err != nil {
			return nil, err
		}
	}
	names := s.targetNames()
	if err := s.reprice(names, options.Prices); err != nil {
		return nil, err
	}
	for i := range s.Runs {
		s.addRun(&s.Runs[i], names[i])
	}
	for _, section := range s.Sections {
		section.addLog(options)
		section.contrastOptions(s.Sections)
		section.measureQuestions()
		section.compare()
		section.measureDrift()
		section.findBreakEvens()
		section.findCascades()
		section.conclude()
		section.annotate()
	}
	if options.WrongRows != nil {
		if err := s.writeWrongRows(options.WrongRows); err != nil {
			return nil, err
		}
	}
	return &Report{summary: s}, nil
}

func (s *summary) read(path string) error {
	file, err := record.Read(path)
	if err != nil {
		return err
	}
	if len(file.Runs) == 0 {
		return fmt.Errorf("%s is empty; give a file that gavel bench or gavel drift wrote", path)
	}
	for i, r := range file.Runs {
		if slices.ContainsFunc(s.Runs, func(other run) bool { return other.Header.Run == r.Run }) {
			return fmt.Errorf("%s holds a run that was already given; name each run once", path)
		}
		s.Runs = append(s.Runs, run{
			File: filepath.Base(path), Header: r.Header, Torn: file.Torn > 0 && i == len(file.Runs)-1,
			attempts: r.Attempts, replaced: r.Replaced,
		})
	}
	return nil
}

// targetNames returns each run's names for its targets, made distinct by the
// file's name, or else by the run's number.
func (s *summary) targetNames() [][]string {
	targets, stems := map[string]int{}, map[string]int{}
	stem := func(r run) string { return strings.TrimSuffix(r.File, filepath.Ext(r.File)) }
	for _, r := range s.Runs {
		stems[stem(r)]++
		for _, t := range r.Header.Targets {
			targets[t.Name]++
		}
	}
	names := make([][]string, len(s.Runs))
	for i, r := range s.Runs {
		for _, t := range r.Header.Targets {
			name := t.Name
			if targets[name] > 1 && stems[stem(r)] > 1 {
				name += fmt.Sprintf(" (run %d)", i+1)
			} else if targets[name] > 1 {
				name += " (" + stem(r) + ")"
			}
			names[i] = append(names[i], name)
		}
	}
	return names
}

func (s *summary) reprice(names [][]string, prices map[string]cost.Price) error {
	for _, name := range slices.Sorted(maps.Keys(prices)) {
		if err := prices[name].Check(); err != nil {
			return err
		}
		found := false
		for i, r := range s.Runs {
			// An agent has one price, with its router and without.
			at := slices.Index(names[i], name)
			for j, t := range r.Header.Targets {
				if at >= 0 && (j == at || t.Routed != "" && t.Routed == r.Header.Targets[at].Name) {
					r.Header.Targets[j].Price, found = prices[name], true
				}
			}
			if router := r.Header.Router; router != nil && router.Name == name {
				router.Price, found = prices[name], true
			}
			hasLog := slices.ContainsFunc(r.Header.Workloads, func(w record.Workload) bool { return w.Log != nil })
			found = found || name == logName && hasLog
		}
		if !found {
			return fmt.Errorf("there is no target %q to price; use one of %q", name, slices.Concat(names...))
		}
	}
	return nil
}

func (s *summary) addRun(r *run, names []string) {
	header := r.Header
	measured, uncounted := map[record.Key][]record.Attempt{}, map[record.Key][]record.Attempt{}
	for i, a := range slices.Concat(r.attempts, r.replaced) {
		key := record.Key{Workload: a.Workload, Target: a.Target, Load: a.Load}
		if a.Warmup && len(header.Settings.Loads) > 0 {
			key.Load = header.Settings.Loads[0]
		}
		if a.Warmup || i >= len(r.attempts) {
			uncounted[key] = append(uncounted[key], a)
		} else {
			measured[key] = append(measured[key], a)
		}
	}
	var all []*result
	for _, w := range header.Workloads {
		section := s.sectionOf(w)
		if header.Settings.Drift && section.Reference == "" && len(names) > 0 {
			section.Reference = names[0]
		}
		for _, load := range header.Settings.Loads {
			byName := map[string]*result{}
			for i, t := range header.Targets {
				key := record.Key{Workload: w.Name, Target: t.Name, Load: load}
				added := &result{
					Target: names[i], Load: load, Price: priceOf(t), Planned: w.Items * header.Settings.Repeat,
					attempts: measured[key], uncounted: uncounted[key], terms: section.terms(),
					guarded: !slices.Contains([]string{"", "off", "none"}, t.Server["guard"]),
					monthly: s.Monthly, recordedAs: t.Name,
				}
				added.measure(w)
				byName[t.Name] = added
				if isAgent(added) && header.Router != nil && t.Routed != "" && byName[t.Routed] != nil {
					added.router = &router{*header.Router, header.Settings.Shortlist, s.Utilizations[0]}
					added.measureRouting(byName[t.Routed])
				}
				added.price(s.Utilizations)
				section.Results = append(section.Results, added)
				all = append(all, added)
			}
		}
		slices.SortStableFunc(section.Results, func(a, b *result) int {
			return cmp.Or(cmp.Compare(a.Load.Rate, b.Load.Rate), cmp.Compare(a.Load.Concurrency, b.Load.Concurrency))
		})
	}
	r.Total = totalOf(all)
}

// sectionOf finds or adds the section of a workload's questions.
func (s *summary) sectionOf(w record.Workload) *section {
	for _, found := range s.Sections {
		if found.Digest == w.Digest {
			found.Hard, found.Pair = cmp.Or(found.Hard, w.Hard), cmp.Or(found.Pair, w.Pair)
			return found
		}
	}
	added := &section{Workload: w}
	added.Measure = added.terms().accuracy
	s.Sections = append(s.Sections, added)
	return added
}

// priceOf keeps to the rent of a model on this machine, where an old file holds a price for tokens too.
func priceOf(t record.Target) cost.Price {
	if !strings.Contains(t.Source, "://") && t.Price.IsMachine() {
		t.Price.Input, t.Price.Output = 0, 0
	}
	return t.Price
}

// label names a result, with its load unless the section has the default alone.
func (s *section) label(r *result) string {
	if r != s.Logged && s.has(func(r *result) bool { return r.Load != record.Serial }) {
		return r.Target + ", " + r.Load.String()
	}
	return r.Target
}
