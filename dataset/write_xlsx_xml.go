package dataset

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"gavel/model"
)

// partWriter writes the new content of a workbook's part.
type partWriter func(io.Writer) error

// copyArchive copies the parts that writers does not name, still compressed.
func copyArchive(w io.Writer, from *zip.Reader, writers map[string]partWriter) error {
	archive := zip.NewWriter(w)
	for _, part := range from.File {
		if err := copyPart(archive, part, writers[part.Name]); err != nil {
			return err
		}
	}
	return archive.Close()
}

func copyPart(archive *zip.Writer, part *zip.File, write partWriter) error {
	if write == nil {
		return archive.Copy(part)
	}
	w, err := archive.CreateHeader(&zip.FileHeader{Name: part.Name, Method: zip.Deflate, Modified: part.Modified})
	if err != nil {
		return err
	}
	return write(w)
}

// editXML writes what edit returns in place of each token's bytes.
func editXML(w io.Writer, part *zip.File, edit func(x *xmlPart, token xml.Token, raw []byte) ([]byte, error)) error {
	return walkXML(part, func(x *xmlPart, token xml.Token, raw []byte) error {
		edited, err := edit(x, token, raw)
		if err != nil {
			return err
		}
		_, err = w.Write(edited)
		return err
	})
}

func prefixOf(name xml.Name) string {
	if name.Space == "" {
		return ""
	}
	return name.Space + ":"
}

// withAttribute drops the attribute if value is empty.
func withAttribute(tag xml.StartElement, name, value string) xml.StartElement {
	key := xml.Name{Local: name}
	tag.Attr = slices.DeleteFunc(slices.Clone(tag.Attr), func(a xml.Attr) bool { return a.Name == key })
	if value != "" {
		tag.Attr = append(tag.Attr, xml.Attr{Name: key, Value: value})
	}
	return tag
}

// startTag writes a tag that closes itself if the one that it replaces did.
func startTag(tag xml.StartElement, replaced []byte) []byte {
	var out strings.Builder
	out.WriteString("<" + prefixOf(tag.Name) + tag.Name.Local)
	for _, a := range tag.Attr {
		fmt.Fprintf(&out, ` %s%s="%s"`, prefixOf(a.Name), a.Name.Local, escapeXML(a.Value))
	}
	if bytes.HasSuffix(replaced, []byte("/>")) {
		out.WriteByte('/')
	}
	return []byte(out.String() + ">")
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
