package dataset

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/transform"

	"gavel/model"
	"gavel/model/tree"
)

// checkTexts refuses added texts that the file's encoding, or its lack of quotes, cannot hold.
func (o *Output) checkTexts(texts []string) error {
	s := o.source
	for _, text := range texts {
		if _, err := s.encoding.NewEncoder().String(text); err != nil {
			return fmt.Errorf("%q cannot be written in %s; save %s as UTF-8", text, s.options.Encoding, s.Name)
		}
		if s.options.Quotes == noQuotes && strings.ContainsAny(text, string(o.delimiter)+"\r\n") {
			return fmt.Errorf("%q cannot be written without quotes; name a file of another format with --out", text)
		}
	}
	return nil
}

// extendText copies a CSV or JSON file as it is written, and adds to the end of each row.
func (o *Output) extendText(w io.Writer, fill Filler) error {
	extend := o.extendCSVRow
	if o.Format == JSONL {
		extend = extendObject
	}
	wantsLines := o.extension == ".jsonl" || o.extension == ".ndjson"
	if wantsLines && extension(o.source.Name) != o.extension {
		extend = extendObjectOnOneLine
	}
	encoded := transform.NewWriter(w, o.source.encoding.NewEncoder())
	err := o.source.newPass(nil).walk(func(row Row) error {
		text, err := extend(row, fill)
		if err != nil {
			return err
		}
		_, err = io.WriteString(encoded, text+row.end)
		return err
	})
	if err != nil {
		return err
	}
	return encoded.Close()
}

func (o *Output) extendCSVRow(row Row, fill Filler) (string, error) {
	cells, err := o.addedCells(row, fill)
	if cells == nil {
		return row.text, err
	}
	padding := strings.Repeat(string(o.delimiter), 1+max(0, o.width-row.width))
	return row.text + padding + joinCells(cells, o.delimiter, o.source.options.Quotes != noQuotes), err
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?([eE][+-]?\d+)?$`)

// joinCells keeps a spreadsheet from running a text as a formula. Unlike encoding/csv it
// quotes every delimiter, since a spreadsheet splits at the one of its user's language.
func joinCells(cells []cell, delimiter rune, quotes bool) string {
	texts := make([]string, len(cells))
	for i, c := range cells {
		text := c.flat()
		startsFormula := strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0
		if c.kind == model.String && startsFormula && !negativeNumber.MatchString(text) {
			text = "'" + text
		}
		needsQuotes := strings.ContainsAny(text, delimiters+"\"\r\n"+byteOrderMark) || text != strings.TrimSpace(text)
		if quotes && needsQuotes {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		texts[i] = text
	}
	return strings.Join(texts, string(delimiter))
}

func extendObject(row Row, fill Filler) (string, error) {
	if row.part != dataPart {
		return row.text, nil
	}
	fields, err := fill(row)
	if len(fields) == 0 {
		return row.text, err
	}
	object := tree.JSON(model.Value{Kind: model.Object, Fields: fields})
	added := string(object[1 : len(object)-1])
	if len(row.cells) > 0 {
		added = "," + added
	}
	last := len(strings.TrimRight(strings.TrimSuffix(row.text, "}"), " \t\r\n"))
	return row.text[:last] + added + row.text[last:], err
}

// extendObjectOnOneLine makes JSONL of an array, or of objects that take several lines.
func extendObjectOnOneLine(row Row, fill Filler) (string, error) {
	if row.part != dataPart {
		if strings.HasPrefix(row.text, byteOrderMark) && row.Line == 1 {
			return byteOrderMark, nil // UTF-16 cannot be read without it.
		}
		return "", nil
	}
	text, err := extendObject(row, fill)
	if strings.ContainsAny(text, "\r\n") {
		text = string(compact(text))
	}
	return text + "\n", err
}

func (o *Output) convertToCSV(w io.Writer, fill Filler) error {
	delimiter := ','
	if o.extension == ".tsv" {
		delimiter = '\t'
	}
	return o.convertedTable(fill, func(cells []cell) error {
		_, err := io.WriteString(w, joinCells(cells, delimiter, true)+"\n")
		return err
	})
}

func (o *Output) convertToJSONL(w io.Writer, fill Filler) error {
	header := o.convertedHeader()
	return o.convertedRows(fill, func(cells []cell) error {
		for i := range cells {
			cells[i].name = header[i].text
		}
		_, err := w.Write(append(objectOf(cells), '\n'))
		return err
	})
}
