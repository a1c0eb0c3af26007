package dataset

import "archive/zip"

// excelTable is what Excel makes of a range with "Format as Table". It sorts as one.
type excelTable struct {
	Name    string `xml:"displayName,attr"`
	Ref     string `xml:"ref,attr"`
	Kind    string `xml:"tableType,attr"`
	Totals  int    `xml:"totalsRowCount,attr"`
	Columns []struct {
		ID   int    `xml:"id,attr"`
		Name string `xml:"name,attr"`
	} `xml:"tableColumns>tableColumn"`

	part *zip.File
}

// readTables finds the sheet's Excel tables, and the one that has the header and the text.
// textColumn counts from 1.
func (b *workbook) readTables(textColumn int) error {
	links, err := b.links(b.sheet.part)
	if err != nil {
		return err
	}
	for _, link := range links {
		if !link.is("table") {
			continue
		}
		table := &excelTable{}
		table.part, err = b.part(link.Target)
		if err != nil {
			return err
		}
		if err := b.unmarshal(link.Target, table); err != nil {
			return err
		}
		b.tables = append(b.tables, table)
		a := parseArea(table.Ref)
		if a.top == b.head.line && a.left <= textColumn && textColumn <= a.right {
			b.table = table
		}
	}
	return nil
}

func (b *workbook) isTotalsRow(number int) bool {
	return b.table != nil && b.table.Totals > 0 && number == parseArea(b.table.Ref).bottom
}
