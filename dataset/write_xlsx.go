package dataset

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"gavel/model"
)

// writeWorkbook copies the archive, and adds cells to the XML of one sheet as it passes. excelize would
// hold the whole sheet in memory, and its stream writer starts from an empty one.
func (o *Output) writeWorkbook(w io.Writer, fill Filler) error {
	archive, err := zip.NewReader(o.source.bytes(), o.source.opened.Size())
	if err != nil {
		return err
	}
	sheet, err := sheetPart(archive, o.source.book.sheet)
	if err != nil {
		return fmt.Errorf("%s: %w; save it again as xlsx, or name a CSV file with --out", o.source.Name, err)
	}
	out := zip.NewWriter(w)
	for _, part := range archive.File {
		if part == sheet {
			err = o.writeSheet(out, part, fill)
		} else {
			err = out.Copy(part)
		}
		if err != nil {
			return err
		}
	}
	return out.Close()
}

// sheetPart follows the workbook's links from a sheet's name to its XML.
func sheetPart(archive *zip.Reader, name string) (*zip.File, error) {
	var index struct {
		Sheets []struct {
			Name string `xml:"name,attr"`
			Link string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
		Links []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	for _, part := range []string{"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} {
		text, err := fs.ReadFile(archive, part)
		if err == nil {
			err = xml.Unmarshal(text, &index)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, sheet := range index.Sheets {
		for _, link := range index.Links {
			if sheet.Name != name || sheet.Link != link.ID {
				continue
			}
			target, absolute := strings.CutPrefix(link.Target, "/")
			if !absolute {
				target = path.Join("xl", target)
			}
			if at := slices.IndexFunc(archive.File, func(f *zip.File) bool { return strings.EqualFold(f.Name, target) }); at >= 0 {
				return archive.File[at], nil
			}
		}
	}
	return nil, fmt.Errorf("the sheet %q is not where the workbook says", name)
}

func (o *Output) writeSheet(archive *zip.Writer, part *zip.File, fill Filler) (err error) {
	s := sheetCopy{added: len(o.added)}
	if s.width, s.height, err = measureSheet(part); err != nil {
		return err
	}
	if s.width+s.added > excelize.MaxColumns {
		return fmt.Errorf("the sheet has no room for %d more columns; name a CSV file with --out", s.added)
	}
	if s.out, err = archive.CreateHeader(&zip.FileHeader{Name: part.Name, Method: zip.Deflate, Modified: part.Modified}); err != nil {
		return err
	}
	if s.sheetXML, err = openSheet(part); err != nil {
		return err
	}
	defer s.Close()
	err = o.source.newPass(nil).walk(func(row Row) error {
		cells, err := o.addedCells(row, fill)
		if err != nil || !slices.ContainsFunc(cells, func(cell model.Value) bool { return cell.Kind != model.Null }) {
			return err
		}
		return s.copyThrough(row.Line, cells, row.part == headerPart)
	})
	if err != nil {
		return err
	}
	if err = s.copyThrough(-1, nil, false); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// sheetXML reads a sheet's tokens, each with its bytes, and knows which cell it is in.
type sheetXML struct {
	io.Closer
	decoder *xml.Decoder
	// unread has the bytes that the decoder has taken and not yet made a token of.
	unread      bytes.Buffer
	row, column int
	inRows      bool
}

func openSheet(part *zip.File) (*sheetXML, error) {
	file, err := part.Open()
	if err != nil {
		return nil, err
	}
	s := &sheetXML{Closer: file}
	s.decoder = xml.NewDecoder(io.TeeReader(file, &s.unread))
	return s, nil
}

// next returns bytes that are valid until it is called again.
func (s *sheetXML) next() (xml.Token, []byte, error) {
	from := s.decoder.InputOffset()
	token, err := s.decoder.RawToken()
	switch tag := token.(type) {
	case xml.EndElement:
		s.inRows = s.inRows && tag.Name.Local != "sheetData"
	case xml.StartElement:
		// A row or a cell that gives no place follows the one before.
		switch place := attribute(tag, "r"); {
		case tag.Name.Local == "sheetData":
			s.inRows = true
		case s.inRows && tag.Name.Local == "row":
			if s.row, s.column = s.row+1, 0; place != "" {
				s.row, err = strconv.Atoi(place)
			}
		case s.inRows && tag.Name.Local == "c":
			if s.column++; place != "" {
				s.column, _, err = excelize.CellNameToCoordinates(place)
			}
		}
	}
	return token, s.unread.Next(int(s.decoder.InputOffset() - from)), err
}

func attribute(tag xml.StartElement, name string) string {
	if at := slices.IndexFunc(tag.Attr, func(a xml.Attr) bool { return a.Name == xml.Name{Local: name} }); at >= 0 {
		return tag.Attr[at].Value
	}
	return ""
}

// measureSheet returns the last column that has a value or a formula, shown or not, and the last such row.
func measureSheet(part *zip.File) (width, height int, err error) {
	sheet, err := openSheet(part)
	if err != nil {
		return 0, 0, err
	}
	defer sheet.Close()
	for {
		token, _, err := sheet.next()
		if errors.Is(err, io.EOF) {
			return width, height, nil
		} else if err != nil {
			return 0, 0, err
		}
		if tag, starts := token.(xml.StartElement); starts && sheet.inRows && slices.Contains([]string{"v", "f", "is"}, tag.Name.Local) {
			width, height = max(width, sheet.column), sheet.row
		}
	}
}

// sheetCopy writes a sheet of width by height cells again, with more columns.
type sheetCopy struct {
	*sheetXML
	out                  io.Writer
	width, height, added int
}

// copyThrough copies up to the end of a row, and adds cells to it. They take the
// place of cells that have only a format. A header's get the format of its last.
func (s *sheetCopy) copyThrough(row int, cells []model.Value, isHeader bool) error {
	style, replaced := "", false
	for ended := false; !ended; {
		token, spelt, err := s.next()
		if err != nil {
			return err
		}
		inRow, before, skip := s.inRows && s.row == row, "", replaced
		switch tag := token.(type) {
		case xml.StartElement:
			switch {
			case !inRow || tag.Name.Local != "c" && tag.Name.Local != "extLst":
				spelt = s.widen(tag, spelt)
			case s.column > s.width+s.added || tag.Name.Local == "extLst":
				before, cells = s.spell(tag.Name.Space, cells, style), nil
			case s.column > s.width:
				replaced, skip = true, true
			case isHeader:
				style = attribute(tag, "s")
			}
		case xml.EndElement:
			if ended = inRow && tag.Name.Local == "row"; ended {
				before = s.spell(tag.Name.Space, cells, style)
			}
			replaced = replaced && tag.Name.Local != "c"
		}
		if before != "" {
			spelt = append([]byte(before), spelt...)
		}
		if skip {
			continue
		}
		if _, err := s.out.Write(spelt); err != nil {
			return err
		}
	}
	return nil
}

// widen corrects the tags that give the rows' extent. A filter that left the new
// columns out would sort the others away from them.
func (s *sheetCopy) widen(tag xml.StartElement, spelt []byte) []byte {
	replace := func(name, value string) []byte {
		return bytes.Replace(spelt, fmt.Appendf(nil, " %s=%q", name, attribute(tag, name)), []byte(value), 1)
	}
	if tag.Name.Local == "row" {
		return replace("spans", "")
	}
	if tag.Name.Local != "dimension" && tag.Name.Local != "autoFilter" {
		return spelt
	}
	first, last, _ := strings.Cut(attribute(tag, "ref"), ":")
	width, height, _ := excelize.CellNameToCoordinates(last) // A single cell leaves both below 1.
	if tag.Name.Local == "autoFilter" && width < s.width {
		return spelt
	}
	last, _ = excelize.CoordinatesToCellName(max(width, s.width+s.added), max(height, s.height))
	return replace("ref", fmt.Sprintf(` ref="%s:%s"`, first, last))
}

// spell writes texts as inline strings, which no spreadsheet takes for a formula, a number or a date.
func (s *sheetCopy) spell(prefix string, cells []model.Value, style string) string {
	if prefix != "" {
		prefix += ":"
	}
	if _, err := strconv.Atoi(style); err != nil {
		style = "0"
	}
	var out, text strings.Builder
	for i, cell := range cells {
		place, _ := excelize.CoordinatesToCellName(s.width+1+i, s.row) // The sheet has room.
		switch cell.Kind {
		case model.Number:
			fmt.Fprintf(&out, `<%sc r="%s"><%[1]sv>%[3]s</%[1]sv></%[1]sc>`, prefix, place, cell.Text)
		case model.String, model.Bool:
			text.Reset()
			_ = xml.EscapeText(&text, []byte(cell.Text)) // A strings.Builder cannot fail.
			fmt.Fprintf(&out, `<%sc r="%s" s="%s" t="inlineStr"><%[1]sis><%[1]st xml:space="preserve">%[4]s</%[1]st></%[1]sis></%[1]sc>`, prefix, place, style, &text)
		}
	}
	return out.String()
}
