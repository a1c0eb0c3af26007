package dataset

import (
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"

	"gavel/model"
)

// storedCell is a <c> element.
type storedCell struct {
	kind, style          string
	text                 []byte
	hasValue, hasFormula bool
}

// walk visits the rows that a sheet stores.
func (b *workbook) walk(sheet sheet, visit func(number int, cells []cell) error) error {
	part, err := b.part(sheet.part)
	if err != nil {
		return err
	}
	formatter := &formatter{date1904: b.date1904}
	var cells []cell
	var stored storedCell
	return walkXML(part, func(x *xmlPart, token xml.Token, _ []byte) error {
		switch tag := token.(type) {
		case xml.StartElement:
			if x.isIn("row", "c") {
				stored = storedCell{kind: attribute(tag, "t"), style: attribute(tag, "s")}
			}
			stored.hasValue = stored.hasValue || x.isIn("c", "v") || x.isIn("c", "is")
			stored.hasFormula = stored.hasFormula || x.isIn("c", "f")
		case xml.CharData:
			if x.isIn("c", "v") && stored.kind != "inlineStr" || x.isInText() {
				stored.text = append(stored.text, tag...)
			}
		case xml.EndElement:
			if tag.Name.Local == "row" && x.isIn("sheetData") {
				row := cells
				cells = nil
				return visit(x.row, row)
			}
			if tag.Name.Local != "c" || !x.isIn("row") || len(stored.text) == 0 && !stored.hasFormula {
				return nil
			}
			c, err := b.read(stored, formatter, x.column, x.row)
			if err != nil {
				return &damagedError{part.Name, fmt.Errorf("in %s, %w", cellName(x.column, x.row), err)}
			}
			cells = append(cells, make([]cell, x.column-len(cells))...)
			cells[x.column-1] = c
		}
		return nil
	})
}

func (b *workbook) read(stored storedCell, formatter *formatter, column, row int) (cell, error) {
	text := string(stored.text)
	if stored.hasFormula && b.lacksResult(stored) {
		return cell{unknown: fmt.Errorf("the formula in %s has no stored result; "+
			"open the workbook in a spreadsheet, and save it again", cellName(column, row))}, nil
	}
	switch stored.kind {
	case "s":
		index, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || index < 0 || index >= len(b.sharedStrings) {
			return cell{}, fmt.Errorf("shared string %.20s is missing", text)
		}
		return tableCell(b.sharedStrings[index]), nil
	case "str", "inlineStr", "d":
		return tableCell(unescapeCell(text)), nil
	case "e":
		c := textCell(text)
		c.notText = fmt.Errorf("%s has the error %.20s, and no text; correct or clear it", cellName(column, row), text)
		return c, nil
	case "b":
		value := strconv.FormatBool(isTrue(text))
		return cell{kind: model.Bool, text: value, format: func() string { return strings.ToUpper(value) }}, nil
	}
	var format numberFormat
	style, _ := strconv.Atoi(stored.style)
	if style < 0 || style >= max(len(b.formats), 1) {
		return cell{}, fmt.Errorf("style %d is missing", style)
	}
	if len(b.formats) > 0 {
		format = b.formats[style]
	}
	text = strings.TrimSpace(text)
	c := format.value(text, b.date1904)
	value := c.text
	c.format = func() string { return formatter.show(text, format, value) }
	return c, nil
}

// lacksResult knows that libraries which do not calculate store nothing, or a 0 and a request to recalculate.
func (b *workbook) lacksResult(formula storedCell) bool {
	if formula.kind == "str" || formula.kind == "inlineStr" {
		return !formula.hasValue
	}
	isNumber := formula.kind == "" || formula.kind == "n"
	return len(formula.text) == 0 || b.uncalculated && isNumber && string(formula.text) == "0"
}
