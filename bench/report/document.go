package report

import (
	"cmp"
	"slices"

	"gavel/internal/plain"
)

// document is what the terminal, Markdown and HTML forms all show.
type document struct {
	Findings []findingList
	Parts    []*part
	Runs     []runText
	// Footer is empty when nothing has a cost.
	Footer string
}

// findingList has the findings on one workload at one load.
type findingList struct {
	Title string
	Items []finding
}

type runText struct {
	Heading string
	Targets []string
}

// part is all that is shown of one workload.
type part struct {
	Title, Credit string
	Tables        []*table
	Notes         []string
	// Panels and Paths are in the HTML form alone.
	Panels []panel
	Paths  []*table
}

// tabulate gives each kind of row a table, in which the results follow each other.
func (p *part) tabulate(results []*result, kinds ...func(*part, *result)) {
	for _, addRows := range kinds {
		for _, r := range results {
			addRows(p, r)
		}
	}
}

// row begins one, with its first cell. The latest table gets it if that has the title, and else a new one does.
func (p *part) row(title, column, name string) *table {
	if len(p.Tables) == 0 || p.Tables[len(p.Tables)-1].Title != title {
		p.Tables = append(p.Tables, &table{Title: title})
	}
	t := p.Tables[len(p.Tables)-1]
	t.rows, t.mask = append(t.rows, nil), ""
	t.text(column, name)
	return t
}

func (p *part) rowOf(r *result, title string) *table { return p.row(title, "target", r.label) }

// table is filled a cell at a time. Each names its column, and all rows have the same columns.
type table struct {
	Title string
	// TextColumns lead the row, and the others hold figures.
	TextColumns int

	header []string
	rows   [][]string
	// optional columns are left out if nothing in them is known.
	optional []string
	// sideways, if set, turns the rows into columns, and heads the column of their names.
	sideways string
	mask     string
}

func (t *table) add(column, cell string) {
	if len(t.rows) == 1 {
		t.header = append(t.header, column)
	}
	row := &t.rows[len(t.rows)-1]
	*row = append(*row, cmp.Or(t.mask, cell))
}

func (t *table) text(column, cell string) {
	t.add(column, cell)
	t.TextColumns = len(t.rows[len(t.rows)-1])
}

func (t *table) addOptional(column, cell string) {
	t.add(column, cell)
	t.optional = appendNew(t.optional, column)
}

func (t *table) count(column string, n int)           { t.add(column, plain.Count(n)) }
func (t *table) percent(column string, share float64) { t.add(column, percent(share)) }

func (t *table) accuracy(column string, a accuracy) {
	t.percent(column, a.Share)
	t.add("95% interval", a.interval())
}

// maskIf shows a word in place of the row's further cells.
func (t *table) maskIf(condition bool, word string) {
	if condition {
		t.mask = word
	}
}

// Grid returns the header, and then the rows.
func (t *table) Grid() [][]string {
	var columns [][]string
	for i, name := range t.header {
		cells := each(t.rows, func(row []string) string { return row[i] })
		isKnown := func(cell string) bool { return cell != unknown }
		if !slices.Contains(t.optional, name) || slices.ContainsFunc(cells, isKnown) {
			columns = append(columns, append([]string{name}, cells...))
		}
	}
	if t.sideways != "" {
		columns[0][0] = t.sideways
		return columns
	}
	grid := make([][]string, len(columns[0]))
	for i := range grid {
		grid[i] = each(columns, func(column []string) string { return column[i] })
	}
	return grid
}
