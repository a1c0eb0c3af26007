package dataset

import (
	"archive/zip"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"gavel/model"
)

var errLongCell = fmt.Errorf("a cell has more than the %d characters that a sheet's can hold; write another format",
	excelize.TotalCellChars)

func fitsSheet(c cell) bool {
	// A character takes at least one byte, and at most six in JSON.
	const limit = excelize.TotalCellChars
	return len(c.text) <= limit || len(c.text) <= 6*limit && len(utf16.Encode([]rune(c.flat()))) <= limit
}

func (o *Output) checkNewWorkbook() error {
	if o.extension == ".xlsm" {
		return fmt.Errorf("%s has no macros; name an xlsx file with --out", o.source.Name)
	}
	if o.Rows >= excelize.TotalRows || len(o.columns)+len(o.added) > excelize.MaxColumns {
		return fmt.Errorf("%s has more rows or columns than a sheet holds; name a CSV file with --out", o.source.Name)
	}
	return o.tooLong
}

const (
	openXML        = "http://schemas.openxmlformats.org/"
	sheetNamespace = openXML + "spreadsheetml/2006/main"
	linkTypes      = openXML + "officeDocument/2006/relationships"
	sheetTypes     = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// newWorkbookParts are all that a workbook needs beside its sheet. excelize's
// stream writer is not used, because it keeps the user's text in a temporary file.
var newWorkbookParts = [][2]string{
	{"[Content_Types].xml", `<Types xmlns="` + openXML + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + sheetTypes + `sheet.main+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + sheetTypes + `styles+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + sheetTypes + `worksheet+xml"/></Types>`},
	{"_rels/.rels", `<Relationships xmlns="` + openXML + `package/2006/relationships">` +
		`<Relationship Id="rId1" Type="` + linkTypes + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
	{"xl/workbook.xml", `<workbook xmlns="` + sheetNamespace + `" xmlns:r="` + linkTypes + `">` +
		`<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", `<Relationships xmlns="` + openXML + `package/2006/relationships">` +
		`<Relationship Id="rId1" Type="` + linkTypes + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + linkTypes + `/styles" Target="styles.xml"/></Relationships>`},
	{"xl/styles.xml", `<styleSheet xmlns="` + sheetNamespace + `">` +
		`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2">` +
		`<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>` +
		`<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>` +
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`},
}

func (o *Output) convertToWorkbook(w io.Writer, fill Filler) error {
	archive := zip.NewWriter(w)
	for _, part := range newWorkbookParts {
		if _, err := startPart(archive, part[0], part[1]); err != nil {
			return err
		}
	}
	header := o.convertedHeader()
	start := fmt.Sprintf(`<worksheet xmlns="%s"><dimension ref="%s"/><sheetData>`,
		sheetNamespace, area{1, 1, len(header), o.Rows + 1})
	sheet, err := startPart(archive, "xl/worksheets/sheet1.xml", start)
	if err != nil {
		return err
	}
	row := 0
	add := func(cells []cell) error {
		row++
		_, err := fmt.Fprintf(sheet, `<row r="%d">%s</row>`, row, cellsXML("", 1, row, cells, 0))
		return err
	}
	if err := add(header); err != nil {
		return err
	}
	if err := o.convertedRows(fill, add); err != nil {
		return err
	}
	if _, err := io.WriteString(sheet, "</sheetData></worksheet>"); err != nil {
		return err
	}
	return archive.Close()
}

func startPart(archive *zip.Writer, name, text string) (io.Writer, error) {
	part, err := archive.Create(name)
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(part, xml.Header+text)
	return part, err
}

// cellsXML writes texts as inline strings, which no spreadsheet takes for a formula, a number or a date.
// prefix is that of the sheet's tags, with its colon.
func cellsXML(prefix string, column, row int, cells []cell, style int) string {
	var out strings.Builder
	for i, c := range cells {
		kind, content := "inlineStr", ""
		switch {
		case c.text == "":
			continue
		case c.kind == model.Number && isSheetNumber(c.text):
			kind, content = "n", c.text
		case c.kind == model.Bool && c.text == "true":
			kind, content = "b", "1"
		case c.kind == model.Bool:
			kind, content = "b", "0"
		}
		if kind == "inlineStr" {
			text := escapeCell(c.flat())
			content = fmt.Sprintf(`<%sis><%[1]st xml:space="preserve">%s</%[1]st></%[1]sis>`, prefix, text)
		} else {
			content = fmt.Sprintf(`<%sv>%s</%[1]sv>`, prefix, content)
		}
		place := cellName(column+i, row)
		fmt.Fprintf(&out, `<%sc r="%s" s="%d" t="%s">%s</%[1]sc>`, prefix, place, style, kind, content)
	}
	return out.String()
}

// isSheetNumber leaves a long id as text too, since a sheet shows and copies only 15 of its digits.
func isSheetNumber(literal string) bool {
	const sheetDigits = 15
	isLongID := wholeNumber.MatchString(literal) && len(significantDigits(literal)) > sheetDigits
	return fitsFloat64(literal) && !isLongID
}
