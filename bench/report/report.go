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
	Utilizations []float64 `json:"utilizations"`
	// Monthly, when above 0, is the number of requests a month to bill.
	Monthly float64 `json:"monthly_requests,omitempty"`
	// Prices replace the recorded ones, by target name.
	Prices map[string]cost.Price `json:"-"`
	// WrongRows, when set, gets the wrong answers as CSV.
	WrongRows io.Writer `json:"-"`
}

func (o Options) withDefaults() Options {
	if len(o.Utilizations) == 0 {
		o.Utilizations = []float64{1, 0.1}
	}
	o.WrongRows = cmp.Or(o.WrongRows, io.Discard)
	return o
}

// Report is the summary of some result files, or else of some logs.
type Report struct{ content }

// content is either summary. Its JSON is the report's, in which null is unknown.
type content interface {
	document() document
	writeCSV(io.Writer) error
}

// summaryVersion 2 has one verdict on drift, where 1 had one for each temperature.
const summaryVersion = 2

type summary struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Options
	Runs     []*run     `json:"runs"`
	Sections []*section `json:"workloads"`
}

type run struct {
	File   string        `json:"file"`
	Header record.Header `json:"header"`
	// Torn says that the file's unfinished last line was left out.
	Torn bool `json:"torn_last_line"`
	// Total is the sum of its results' totals, if all are known.
	Total *float64 `json:"total_dollars"`

	attempts, replaced []attempt
	// names are those of its targets in the report.
	names []string
}

// Open reads result files, or else logs of requests and replies.
func Open(ctx context.Context, paths []string, read dataset.Options, options Options) (*Report, error) {
	logs := where(paths, func(path string) bool { return path == "-" || record.IsForeign(path) })
	switch {
	case len(logs) == len(paths) || read.RequestKey+read.ResponseKey != "":
		return loadLogs(ctx, paths, read, options.withDefaults())
	case len(logs) > 0:
		return nil, fmt.Errorf("%s is not a result file of gavel bench or gavel drift; "+
			"if it is a log, report it by itself", logs[0])
	}
	return Load(paths, options)
}

// Load reads result files. Targets that got the same questions share a table,
// whichever file they are in.
func Load(paths []string, options Options) (*Report, error) {
	s := &summary{Format: "gavel-report", Version: summaryVersion, Options: options.withDefaults()}
	for _, path := range paths {
		if err := s.read(path); err != nil {
			return nil, err
		}
	}
	names := s.nameTargets()
	for _, name := range slices.Sorted(maps.Keys(s.Prices)) {
		if err := s.Prices[name].Check(); err != nil {
			return nil, err
		}
		if !s.reprice(name) {
			return nil, fmt.Errorf("there is no target %q to price; use one of %q", name, names)
		}
	}
	for _, r := range s.Runs {
		s.addRun(r)
	}
	for _, section := range s.Sections {
		section.analyse(s.Sections)
	}
	return &Report{s}, s.writeWrongRows()
}

func (s *summary) read(path string) error {
	file, err := record.Read(path)
	if err != nil {
		return err
	}
	if len(file.Runs) == 0 {
		return fmt.Errorf("%s is empty; give a file that gavel bench or gavel drift wrote", path)
	}
	for _, r := range file.Runs {
		if slices.ContainsFunc(s.Runs, func(other *run) bool { return other.Header.Run == r.Run }) {
			return fmt.Errorf("%s holds a run that was already given; name each run once", path)
		}
		s.Runs = append(s.Runs, &run{
			File: filepath.Base(path), Header: r.Header, attempts: pointers(r.Attempts), replaced: pointers(r.Replaced),
		})
	}
	s.Runs[len(s.Runs)-1].Torn = file.Torn > 0
	return nil
}

// nameTargets makes their names distinct by the file's name, or else by the run's number.
func (s *summary) nameTargets() (all []string) {
	targets, stems := map[string]int{}, map[string]int{}
	stem := func(r *run) string { return strings.TrimSuffix(r.File, filepath.Ext(r.File)) }
	for _, r := range s.Runs {
		stems[stem(r)]++
		for _, t := range r.Header.Targets {
			targets[t.Name]++
		}
	}
	for i, r := range s.Runs {
		for _, t := range r.Header.Targets {
			name := t.Name
			if targets[name] > 1 && stems[stem(r)] > 1 {
				name += fmt.Sprintf(" (run %d)", i+1)
			} else if targets[name] > 1 {
				name += " (" + stem(r) + ")"
			}
			r.names = append(r.names, name)
		}
		all = append(all, r.names...)
	}
	return all
}

// reprice reports whether anything has the name.
func (s *summary) reprice(name string) (found bool) {
	for _, r := range s.Runs {
		h, at := r.Header, slices.Index(r.names, name)
		for i, t := range h.Servers() {
			// An agent has one price, with its router and without.
			isTarget := at >= 0 && (i == at || t.Routed != "" && t.Routed == h.Targets[at].Name)
			if isTarget || t == h.Router && t.Name == name {
				t.Price, found = s.Prices[name], true
			}
		}
		hasLog := slices.ContainsFunc(h.Workloads, func(w record.Workload) bool { return w.Log != nil })
		found = found || name == logName && hasLog
	}
	return found
}

// addRun makes a result of each of its targets, on each workload and at each load.
func (s *summary) addRun(r *run) {
	h := r.Header
	var all []*result
	for _, w := range h.Workloads {
		section := s.sectionOf(w)
		if h.Settings.Drift && len(r.names) > 0 {
			section.Reference = cmp.Or(section.Reference, r.names[0])
		}
		for _, load := range h.Settings.Loads {
			byName := map[string]*result{}
			for i, t := range h.Targets {
				added := &result{
					Target: r.names[i], Load: load, Price: priceOf(t), Planned: w.Items * h.Settings.Repeat,
					section: section, entry: t,
				}
				added.attempts, added.uncounted = r.attemptsOf(w, t, load)
				added.measure(w)
				if without := byName[t.Routed]; isAgent(added) && h.Router != nil && t.Routed != "" && without != nil {
					added.measureRouting(h, without)
				}
				added.price()
				byName[t.Name] = added
				section.Results = append(section.Results, added)
				all = append(all, added)
			}
		}
	}
	r.Total = totalOf(all)
}

// attemptsOf also returns those that cost money and count for no figure. Warm-ups go with the first load.
func (r *run) attemptsOf(w record.Workload, t record.Target, load record.Load) (counted, uncounted []attempt) {
	isOwn := func(a attempt) bool {
		isAtLoad := !a.Warmup && a.Load == load || a.Warmup && load == r.Header.Settings.Loads[0]
		return isAtLoad && a.Workload == w.Name && a.Target == t.Name
	}
	own := where(r.attempts, isOwn)
	warmups := where(own, func(a attempt) bool { return a.Warmup })
	return where(own, func(a attempt) bool { return !a.Warmup }), append(warmups, where(r.replaced, isOwn)...)
}

// sectionOf finds or adds the section of a workload's questions.
func (s *summary) sectionOf(w record.Workload) *section {
	for _, found := range s.Sections {
		if found.Digest == w.Digest {
			found.Hard, found.Pair = cmp.Or(found.Hard, w.Hard), cmp.Or(found.Pair, w.Pair)
			return found
		}
	}
	s.Sections = append(s.Sections, newSection(w, s.Options))
	return s.Sections[len(s.Sections)-1]
}

// priceOf keeps to the rent of a model on this machine, where an old file holds a price for tokens too.
func priceOf(t record.Target) cost.Price {
	if !t.IsURL() && t.Price.IsMachine() {
		t.Price.Input, t.Price.Output = 0, 0
	}
	return t.Price
}

func (s *summary) document() (d document) {
	for _, section := range s.Sections {
		section.addTo(&d)
	}
	d.Runs = each(s.Runs, (*run).describe)
	return d
}
