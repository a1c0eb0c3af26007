package report

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"gavel/internal/plain"
)

//go:embed page.html
var pageSource string

// Write writes the report as "table", "markdown", "csv", "json" or "html".
func (r *Report) Write(w io.Writer, format string) error {
	var out bytes.Buffer
	var err error
	switch format {
	case "table":
		terminal.write(&out, r.document())
	case "markdown":
		markdown.write(&out, r.document())
	case "csv":
		err = r.writeCSV(&out)
	case "json":
		encoder := json.NewEncoder(&out)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(r.content)
	case "html":
		err = writeHTML(&out, r.document())
	default:
		err = fmt.Errorf("there is no format %q; use table, markdown, csv, json or html", format)
	}
	if err != nil {
		return err
	}
	_, err = out.WriteTo(w)
	return err
}

func writeHTML(w io.Writer, d document) error {
	line := func(text any) string { return plain.Line(fmt.Sprint(text)) }
	page, err := template.New("page").Funcs(template.FuncMap{"line": line}).Parse(pageSource)
	if err != nil {
		return err
	}
	return page.Execute(w, d)
}

// ownMarks match what Write gives in each format, and a list of wrong rows.
var ownMarks = regexp.MustCompile(`\Aworkload,target,concurrency,rate,attempts,valid,` +
	`|\Aquestion,threshold,compared,agreement,|\A` + strings.Join(wrongRowsHeader, ",") + `\n` +
	`|\A\{\n  "format": "gavel-(?:log-)?report",` +
	`|\A<!doctype html>\n(?:<.*\n){1,6}<title>gavel benchmark</title>` +
	`|\A(?:== |## )(?s:.*)\n(?:== Runs ==|## Runs)\n\n- .*(?:, gavel .*\n  - |: a log of )`)

// IsReport reports whether a file was written by [Report.Write], and so may be written again.
func IsReport(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return ownMarks.MatchReader(bufio.NewReader(io.LimitReader(file, 16<<20)))
}

// style is how a form of plain text marks things up.
type style struct {
	escape func(string) string
	// heading and title are format strings.
	heading, title    string
	left, gap, right  string
	ruleUnderHeadings bool
}

var (
	terminal = style{escape: plain.Line, heading: "== %s ==\n", title: "\n%s\n", left: "  ", gap: "  "}
	markdown = style{
		escape: escapeMarkdown, heading: "## %s\n", title: "\n%s:\n\n",
		left: "| ", gap: " | ", right: " |", ruleUnderHeadings: true,
	}

	// markdownSyntax leaves out an underscore inside a word, which is no mark.
	markdownSyntax = regexp.MustCompile("[\\\\`*\\[\\]<>|&~$#]|\\b_+|_+\\b")
)

func escapeMarkdown(text string) string {
	return markdownSyntax.ReplaceAllStringFunc(plain.Line(text), func(marks string) string {
		return `\` + strings.Join(strings.Split(marks, ""), `\`)
	})
}

func (s style) write(out *bytes.Buffer, d document) {
	list := func(indent string, items []string) {
		for _, item := range items {
			fmt.Fprintf(out, "%s- %s\n", indent, s.escape(item))
		}
	}
	fmt.Fprintf(out, s.heading, "Findings")
	for _, findings := range d.Findings {
		fmt.Fprintf(out, s.title, s.escape(findings.Title))
		for _, f := range findings.Items {
			list("", []string{f.Title + ": " + string(f.Text)})
		}
	}
	out.WriteString("\n")
	for _, p := range d.Parts {
		fmt.Fprintf(out, s.heading, s.escape(p.Title))
		for _, t := range p.Tables {
			fmt.Fprintf(out, s.title, s.escape(t.Title))
			s.writeTable(out, t)
		}
		out.WriteString("\n")
		notes := appendNew(slices.Clone(p.Notes), p.Credit)
		if len(notes) > 0 {
			list("", notes)
			out.WriteString("\n")
		}
	}
	fmt.Fprintf(out, s.heading+"\n", "Runs")
	for _, r := range d.Runs {
		list("", []string{r.Heading})
		list("  ", r.Targets)
	}
	if d.Footer != "" {
		fmt.Fprintf(out, "\n%s\n", d.Footer)
	}
}

func (s style) writeTable(out *bytes.Buffer, t *table) {
	rows := each(t.Grid(), func(row []string) []string { return each(row, s.escape) })
	var rule []string
	for i := range rows[0] {
		width := slices.Max(each(rows, func(row []string) int { return uniseg.StringWidth(row[i]) }))
		for _, row := range rows {
			padding := strings.Repeat(" ", width-uniseg.StringWidth(row[i]))
			if i < t.TextColumns {
				row[i] += padding
			} else {
				row[i] = padding + row[i]
			}
		}
		rule = append(rule, strings.Repeat("-", max(width, 1)))
		if i >= t.TextColumns {
			rule[i] = rule[i][1:] + ":"
		}
	}
	if s.ruleUnderHeadings {
		rows = slices.Insert(rows, 1, rule)
	}
	for _, row := range rows {
		out.WriteString(s.left + strings.Join(row, s.gap) + s.right + "\n")
	}
}
