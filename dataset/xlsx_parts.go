package dataset

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// Limits on the parts of a workbook that are held in memory, unpacked.
const (
	maxSharedStringBytes = 1 << 30
	maxSmallPartBytes    = 64 << 20
)

// workbook is an xlsx file.
type workbook struct {
	archive *zip.Reader
	sheets  []sheet
	// sheet and head are where the rows are, and top is that sheet's first rows.
	sheet sheet
	head  header
	top   []header
	// tables are that sheet's Excel tables, and table is the one that holds the rows, or nil.
	tables []*excelTable
	table  *excelTable

	sharedStrings []string
	// formats has the number format of each cell style.
	formats  []numberFormat
	date1904 bool
	// uncalculated says that the program which wrote it left the formulas to the next one to open it.
	uncalculated bool
	hasMacros    bool
}

type sheet struct {
	name   string
	hidden bool
	part   string
}

// link is a relationship from one part to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

func (l link) is(kind string) bool { return path.Base(l.Type) == kind }

var errNoWorkbook = errors.New("the archive is no xlsx workbook that can be read; " +
	"save it again as xlsx, or save it as CSV")

func readWorkbook(file *io.SectionReader) (*workbook, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, errNoWorkbook
	}
	b := &workbook{archive: archive}
	links, err := b.links("")
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		if link.is("officeDocument") && path.Ext(link.Target) == ".xml" {
			err = b.readIndex(link.Target)
		}
	}
	if err == nil && len(b.sheets) == 0 {
		return nil, errNoWorkbook
	}
	return b, err
}

func (b *workbook) readIndex(name string) error {
	var index struct {
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Link  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
		Properties struct {
			Date1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad string `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
	}
	if err := b.unmarshal(name, &index); err != nil {
		return err
	}
	b.date1904 = isTrue(index.Properties.Date1904)
	b.uncalculated = isTrue(index.Calculation.OnLoad)
	links, err := b.links(name)
	if err != nil {
		return err
	}
	byID := map[string]link{}
	for _, link := range links {
		byID[link.ID] = link
		switch {
		case link.is("sharedStrings"):
			err = b.readSharedStrings(link.Target)
		case link.is("styles"):
			err = b.readFormats(link.Target)
		case link.is("vbaProject"):
			b.hasMacros = true
		}
		// Some programs link a part that they had no need to write. A cell that does need it fails.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, s := range index.Sheets {
		if !byID[s.Link].is("chartsheet") {
			b.sheets = append(b.sheets, sheet{s.Name, s.State != "" && s.State != "visible", byID[s.Link].Target})
		}
	}
	return nil
}

func (b *workbook) part(name string) (*zip.File, error) {
	for _, part := range b.archive.File {
		if strings.EqualFold(strings.ReplaceAll(part.Name, `\`, "/"), name) {
			return part, nil
		}
	}
	return nil, &damagedError{name, fs.ErrNotExist}
}

func (b *workbook) unmarshal(name string, into any) error {
	part, err := b.part(name)
	if err != nil {
		return err
	}
	file, err := part.Open()
	if err != nil {
		return &damagedError{name, err}
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSmallPartBytes))
	if err == nil {
		err = xml.Unmarshal(text, into)
	}
	if err != nil {
		return &damagedError{name, err}
	}
	return nil
}

// links returns a part's links, with targets that are names in the archive.
func (b *workbook) links(from string) ([]link, error) {
	folder, name := path.Split(from)
	var list struct {
		Links []link `xml:"Relationship"`
	}
	err := b.unmarshal(folder+"_rels/"+name+".rels", &list)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for i, link := range list.Links {
		target, isAbsolute := strings.CutPrefix(link.Target, "/")
		if !isAbsolute {
			target = path.Join(folder, target)
		}
		list.Links[i].Target = target
	}
	return list.Links, nil
}

func (b *workbook) readSharedStrings(name string) error {
	part, err := b.part(name)
	if err != nil {
		return err
	}
	if part.UncompressedSize64 > maxSharedStringBytes {
		return fmt.Errorf("the workbook has more than %d MiB of text; save it as CSV", maxSharedStringBytes>>20)
	}
	var text []byte
	return walkXML(part, func(x *xmlPart, token xml.Token, _ []byte) error {
		if data, ok := token.(xml.CharData); ok && x.isInText() {
			text = append(text, data...)
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "si" {
			b.sharedStrings = append(b.sharedStrings, unescapeCell(string(text)))
			text = text[:0]
		}
		return nil
	})
}

func (b *workbook) readFormats(name string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	if err := b.unmarshal(name, &styles); err != nil {
		return err
	}
	codes := map[int]string{}
	for _, custom := range styles.Custom {
		codes[custom.ID] = custom.Code
	}
	for _, style := range styles.Cells {
		b.formats = append(b.formats, newNumberFormat(style.ID, codes[style.ID]))
	}
	return nil
}
