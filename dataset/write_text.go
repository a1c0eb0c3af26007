package dataset

import (
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/transform"

	"gavel/model"
	"gavel/model/tree"
)

// writeText copies a CSV or JSON file as it was spelt, and adds to the end of each row.
func (o *Output) writeText(w io.Writer, fill Filler) error {
	extend := o.extendCSV
	if o.Format == JSONL {
		extend = extendObject
	}
	encoded := transform.NewWriter(w, o.source.encoding.NewEncoder())
	err := o.source.newPass(nil).walk(func(row Row) error {
		text, err := extend(row, fill)
		if err == nil {
			_, err = io.WriteString(encoded, text+row.end)
		}
		return err
	})
	if err != nil {
		return err
	}
	return encoded.Close()
}

func (o *Output) extendCSV(row Row, fill Filler) (string, error) {
	cells, err := o.addedCells(row, fill)
	if cells == nil {
		return row.text, err
	}
	return row.text + strings.Repeat(string(row.delimiter), 1+o.width-row.width) + joinCells(cells, row.delimiter), err
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// joinCells keeps a spreadsheet from running a text as a formula. It quotes every
// delimiter, since a spreadsheet splits at the one of its user's language.
func joinCells(cells []model.Value, delimiter rune) string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		text := tree.Text(cell)
		if cell.Kind == model.String && strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 && !negativeNumber.MatchString(text) {
			text = "'" + text
		}
		if strings.ContainsAny(text, delimiters+"\"\r\n") || text != strings.TrimSpace(text) {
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
	members := tree.JSON(model.Value{Kind: model.Object, Fields: fields})
	if members[0] = ','; len(row.Cells.Fields) == 0 {
		members = members[1:]
	}
	last := len(strings.TrimRight(strings.TrimSuffix(row.text, "}"), " \t\r\n"))
	return row.text[:last] + string(members[:len(members)-1]) + row.text[last:], err
}
