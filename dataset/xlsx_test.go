package dataset

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"gavel/internal/testutil"
)

const (
	firstSheet  = "Sheet1"
	sheetPath   = "xl/worksheets/sheet1.xml"
	stringsPath = "xl/sharedStrings.xml"
)

// ticketBook has the columns id and text, and texts of about size bytes.
func ticketBook(rows, size int, changes ...func(*excelize.File) error) string {
	book := excelize.NewFile()
	testutil.Check(book.SetSheetRow(firstSheet, "A1", &[]any{"id", "text"}))
	for i := 1; i <= rows; i++ {
		testutil.Check(book.SetSheetRow(firstSheet, fmt.Sprint("A", i+1), &[]any{i, fmt.Sprint(strings.Repeat("t", size), i)}))
	}
	for _, change := range changes {
		testutil.Check(change(book))
	}
	return testutil.Must(book.WriteToBuffer()).String()
}

func openArchive(book string) *zip.Reader {
	return testutil.Must(zip.NewReader(strings.NewReader(book), int64(len(book))))
}

func partOf(book, name string) string {
	return string(testutil.Must(fs.ReadFile(openArchive(book), name)))
}

// withPart replaces a part, or drops it if text is "-".
func withPart(book, name, text string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for _, part := range openArchive(book).File {
		if part.Name != name {
			testutil.Check(archive.Copy(part))
		} else if text != "-" {
			testutil.Must(testutil.Must(archive.CreateHeader(&zip.FileHeader{Name: name})).Write([]byte(text)))
		}
	}
	testutil.Check(archive.Close())
	return out.String()
}

func TestADamagedWorkbookIsRefused(t *testing.T) {
	small, large := ticketBook(10, 1), ticketBook(200, 7500)
	sheet, shared := partOf(small, sheetPath), partOf(large, stringsPath)
	before := func(mark string) string { return sheet[:strings.Index(sheet, mark)] }
	for name, book := range map[string]string{
		"cut inside a row":  withPart(small, sheetPath, before(`r="B6"`)),
		"cut between rows":  withPart(small, sheetPath, before(`<row r="6"`)),
		"no rows at all":    withPart(small, sheetPath, ""),
		"no sheet":          withPart(small, sheetPath, "-"),
		"a row twice":       withPart(small, sheetPath, strings.Replace(sheet, `<row r="6"`, `<row r="5"`, 1)),
		"a bad character":   withPart(small, sheetPath, strings.Replace(sheet, `<row r="6"`, "\x01<row r=\"6\"", 1)),
		"a bad sum":         strings.Replace(withPart(small, sheetPath, sheet), "<v>7</v>", "<v>8</v>", 1),
		"shared text cut":   withPart(large, stringsPath, shared[:len(shared)*3/4]),
		"no shared text":    withPart(small, stringsPath, "-"),
		"too little shared": withPart(small, stringsPath, "<sst><si><t>id</t></si><si><t>text</t></si></sst>"),
		"styles cut":        withPart(small, "xl/styles.xml", "<styleSheet><numFmts>"),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := states(t, save(t, "a.xlsx", book), Options{})
			wantError(t, err, "the workbook is damaged")
		})
	}
}

func TestAWorkbookNeedsNoTemporaryFile(t *testing.T) {
	path := save(t, "a.xlsx", ticketBook(200, 7500))
	// It is more than the 16 MB that excelize's writer would keep in memory.
	long := save(t, "long.csv", "text\n"+strings.Repeat(strings.Repeat("t", 30_000)+"\n", 600))
	folder := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, folder)
	}
	source := testutil.Must(Open(t.Context(), path, Options{Question: questionFile}))
	defer source.Close()
	testutil.Check(source.Rows(func(Row) error { return nil }))
	if left := testutil.Must(os.ReadDir(folder)); len(left) > 0 {
		t.Errorf("a kill would leave %v", left)
	}

	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, filepath.Join(folder, "full"))
	}
	if got := strings.Count(convert(t, path, "x.csv"), ",x,0.5\n"); got != 200 {
		t.Errorf("with no room for temporary files, %d rows were answered", got)
	}
	if got := strings.Count(partOf(convert(t, long, "x.xlsx"), sheetPath), "<row "); got != 601 {
		t.Errorf("with no room for temporary files, %d rows were written", got)
	}
}

// openpyxl wrote the file: see SHEET_CELLS in scripts/checks/files.py.
func TestASheetsValuesAreConvertedAndItsLookIsSent(t *testing.T) {
	want := "hi,1234.567,1234567890123456,0.12345,-5.5,0.000012345,7,2026-03-04,2026-03-04T10:30:00," +
		`2026-03-04T10:30:05,26:05:00,00:01:30.5,true,#N/A," 007 ",x,0.5` + "\n"
	if _, got, _ := strings.Cut(convert(t, "testdata/types.xlsx", "x.csv"), "\n"); got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	got := testutil.Must(states(t, "testdata/types.xlsx", Options{TextColumn: "rounded,share,date,hidden,flag,padded"}))
	want = `{"rounded":"1,235","share":"12%","date":"2026-03-04","hidden":"7","flag":"TRUE","padded":"007"}`
	if got != want {
		t.Errorf("sent %s", got)
	}
}

func TestACellWithNoResultIsNamed(t *testing.T) {
	book := ticketBook(1, 1)
	book = withPart(book, "xl/workbook.xml", `<workbook xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" `+
		`xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">`+
		`<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>`)
	const formula, text = `<f>A2&amp;" there"</f>`, `<c r="B2" t="inlineStr"><is><t>hi</t></is></c>`
	for _, c := range []struct{ cells, out, want, fault string }{
		{cells: `<c r="B2">` + formula + `<v/></c>`, fault: "the formula in B2 has no stored result"},
		{cells: `<c r="B2" t="str">` + formula + `</c>`, fault: "B2 has no stored result"},
		{cells: `<c r="B2">` + formula + `<v>0</v></c>`, fault: "B2 has no stored result"},
		{cells: `<c r="B2" t="e">` + formula + `<v>#REF!</v></c>`, fault: "B2 has the error #REF!"},
		{cells: `<c r="A2">` + formula + `</c>` + text, fault: "A2 has no stored result"},
		{cells: `<c r="A2">` + formula + `</c>` + text, out: "x.xlsx"},
		{cells: `<c r="A2"><v>1</v></c><c r="B2" t="str">` + formula + `<v></v></c>`, want: "1,,,\n"},
		{cells: `<c r="B2" t="str">` + formula + `<v>1 there</v></c>`, want: ",1 there,x,0.5\n"},
		{
			cells: `<c/><c t="inlineStr"><is><r><t>請_x000D_</t></r><r><t>求</t></r><rPh><t>セイ</t></rPh></is></c>`,
			want:  ",\"請\r求\",x,0.5\n",
		},
	} {
		sheet := `<worksheet><sheetData><row r="1"><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>` +
			`<row r="2">` + c.cells + `</row></sheetData></worksheet>`
		got, err := rewrite(t, save(t, "a.xlsx", withPart(book, sheetPath, sheet)), cmp.Or(c.out, "x.csv"), "x", Options{})
		if c.fault != "" {
			wantError(t, err, c.fault)
		} else if err != nil || !strings.HasSuffix(got, c.want) {
			t.Errorf("%s gave %q, %v", c.cells, got, err)
		}
	}
}

func TestAnswersInASheetAreSeenAndSortedWithTheirRows(t *testing.T) {
	addTable := func(b *excelize.File) error { return b.AddTable(firstSheet, &excelize.Table{Range: "A1:B3"}) }
	note := func(place string) func(*excelize.File) error {
		return func(b *excelize.File) error { return b.SetCellStr(firstSheet, place, "note") }
	}
	labelled := func(changes ...func(*excelize.File) error) (*excelize.File, string) {
		written := convert(t, save(t, "a.xlsx", ticketBook(2, 1, changes...)), "x.xlsx")
		return testutil.Must(excelize.OpenReader(strings.NewReader(written))), written
	}
	wantRow := func(book *excelize.File, want string) {
		t.Helper()
		if got := strings.Join(testutil.Must(book.GetRows(firstSheet))[1], ","); got != want {
			t.Errorf("row 2 is %s, want %s", got, want)
		}
	}

	book, written := labelled(addTable, note("F2"))
	wantRow(book, "1,t1,x,0.5,,note")
	table := partOf(written, "xl/tables/table1.xml")
	if strings.Count(table, `ref="A1:D3"`) != 2 || !strings.Contains(table, `<tableColumn id="4" name="p"/></tableColumns>`) {
		t.Errorf("the table leaves the answers out: %s", table)
	}
	_, err := rewrite(t, save(t, "a.xlsx", ticketBook(2, 1, addTable, note("D2"))), "x.xlsx", "x", Options{})
	wantError(t, err, "columns C to D are in use")

	book, _ = labelled(func(b *excelize.File) error { return b.SetColVisible(firstSheet, "B:E", false) })
	for column, want := range map[string]bool{"B": false, "C": true, "D": true, "E": false} {
		if got := testutil.Must(book.GetColVisible(firstSheet, column)); got != want {
			t.Errorf("column %s is shown: %t", column, got)
		}
	}
	book, _ = labelled(func(b *excelize.File) error { return b.SetColWidth(firstSheet, "C", "D", 0.01) })
	if width := testutil.Must(book.GetColWidth(firstSheet, "D")); width < 8 {
		t.Errorf("the answers have a width of %v", width)
	}

	book, written = labelled(
		func(b *excelize.File) error { return b.MergeCell(firstSheet, "B2", "D2") },
		func(b *excelize.File) error { return b.AutoFilter(firstSheet, "A1:B3", nil) })
	wantRow(book, "1,t1,,,x,0.5")
	if !strings.Contains(partOf(written, sheetPath), `<autoFilter ref="A1:F3"`) {
		t.Error("the filter leaves the answers out")
	}
}

func TestAUnitInANumberFormatMakesNoDate(t *testing.T) {
	for code, want := range map[string]string{
		"#,##0.00 USD": "12.5", "0.00 CHF": "12.5", "0 days": "12.5", "[ss].00": "300:00:00", "h:mm:ss.000": "300:00:00",
	} {
		book := ticketBook(1, 1, func(b *excelize.File) error {
			testutil.Check(b.SetCellValue(firstSheet, "A2", 12.5))
			return b.SetCellStyle(firstSheet, "A2", "A2", testutil.Must(b.NewStyle(&excelize.Style{CustomNumFmt: &code})))
		})
		if got := convert(t, save(t, "a.xlsx", book), "x.csv"); !strings.Contains(got, "\n"+want+",t1,") {
			t.Errorf("12.5 in the format %s became %q", code, got)
		}
	}
}

func TestAHeadingMayBeAsWideAsItsSheet(t *testing.T) {
	book := ticketBook(1, 1, func(b *excelize.File) error {
		testutil.Check(b.InsertRows(firstSheet, 1, 2))
		return b.SetSheetRow(firstSheet, "A1", &[]any{"Report", "March"})
	})
	if got, err := states(t, save(t, "a.xlsx", book), Options{}); got != `"t1"` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestATablesTotalsAreNotAskedAbout(t *testing.T) {
	const tablePath = "xl/tables/table1.xml"
	book := ticketBook(2, 1, func(b *excelize.File) error {
		testutil.Check(b.SetCellFormula(firstSheet, "B4", "SUBTOTAL(103,[text])"))
		return b.AddTable(firstSheet, &excelize.Table{Range: "A1:B3"})
	})
	withTotals := strings.Replace(partOf(book, tablePath), `ref="A1:B3"`, `ref="A1:B4" totalsRowCount="1"`, 1)
	path := save(t, "a.xlsx", withPart(book, tablePath, withTotals))
	if got, err := states(t, path, Options{}); got != `"t1" "t2"` {
		t.Fatalf("got %s, %v", got, err)
	}
	written := convert(t, path, "x.xlsx")
	if strings.Contains(partOf(written, sheetPath), `r="C4"`) || !strings.Contains(partOf(written, tablePath), `"A1:D4"`) {
		t.Error("the totals have an answer, or the table leaves the answers out")
	}
}

func TestOnlyAnExcelTableRefusesANameThatDiffersInCase(t *testing.T) {
	if got := convert(t, save(t, "a.csv", "text,A\nhi,1\n"), "-"); got != "text,A,a,p\nhi,1,x,0.5\n" {
		t.Errorf("got %q", got)
	}
	book := ticketBook(2, 1, func(b *excelize.File) error {
		testutil.Check(b.SetCellStr(firstSheet, "A1", "A"))
		return b.AddTable(firstSheet, &excelize.Table{Range: "A1:B3"})
	})
	_, err := rewrite(t, save(t, "a.xlsx", book), "x.xlsx", "x", Options{})
	wantError(t, err, `already has a column "A"`)
}

func TestANumberThatIsStoredByNameIsText(t *testing.T) {
	book := ticketBook(2, 1)
	book = withPart(book, sheetPath, strings.Replace(partOf(book, sheetPath), `r="A2"><v>1<`, `r="A2"><v>NaN<`, 1))
	if got := convert(t, save(t, "a.xlsx", book), "x.csv"); !strings.Contains(got, "\nNaN,t1,x") {
		t.Errorf("got %q", got)
	}
}
