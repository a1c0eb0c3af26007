package dataset

import (
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"gavel/internal/testutil"
)

// pyarrow wrote it: see typed_table in scripts/checks/files.py.
const typedParquet = "testdata/types.parquet"

func TestParquetValuesAreWrittenAsPeopleDo(t *testing.T) {
	want := []string{
		`{"text":"hi"`, `uuid":"00112233-4455-6677-8899-aabbccddeeff"`, `half":1.5`, `single":0.1`,
		`double":0.30000000000000004`, `nan":"NaN"`, `unsigned":18446744073709551615`, `small":-5`, `flag":true`,
		`wide":-12345678901234567890123456789012345678.90`, `prices":[1.50,null]`,
		`item":{"price":1.50`, `on":"2026-03-04"`, `took":["-PT1.5S"]}`, `by_name":{"k":{"a":1}`, `b":null}`,
		`by_number":{"2":[[],[1,2]]}`, `wait":"PT90S"`, `wait_s":"PT90S"`, `local":"2026-03-04T10:30:00.25"`,
		`zoned":"2026-03-04T10:30:00.25Z"`, `clock":"10:30:00.25"`, `born":"1815-12-10"`, `team":"billing"`,
		`bytes":"/wA="`, `nothing":null`, `a":"x"`, `p":0.5}`,
	}
	first, second, _ := strings.Cut(convert(t, typedParquet, "x.jsonl"), "\n")
	if diff := cmp.Diff(want, strings.Split(first, `,"`)); diff != "" {
		t.Error(diff)
	}
	if strings.Count(second, ":null") != 25 {
		t.Errorf("the row of nulls is %s", second)
	}
	for column, want := range map[string]string{"by_name": `{"k":{"a":1},"b":null} `, "prices": "[1.50,null] ", "nan": " "} {
		if got := testutil.Must(states(t, typedParquet, Options{TextColumn: column})); got != want {
			t.Errorf("%s is sent as %s", column, got)
		}
	}
}

func TestParquetKeepsWhatOnlyArrowKnows(t *testing.T) {
	labelled := save(t, "b.parquet", convert(t, typedParquet, "x.parquet"))
	if got := testutil.Must(states(t, labelled, Options{TextColumn: "wait,p"})); got != `{"wait":"PT90S","p":0.5} ` {
		t.Errorf("got %s", got)
	}
}

// encodeAs writes pages as another program's codec does.
type encodeAs struct {
	compress.Codec
	encode func(page []byte) []byte
}

func (c encodeAs) Encode(_, page []byte) ([]byte, error) { return c.encode(page), nil }

type flaggedRow struct {
	Text *string `parquet:"text,optional"`
	Flag bool    `parquet:"flag"`
}

func parquetOf(rows []flaggedRow, options ...parquet.WriterOption) string {
	var out strings.Builder
	testutil.Check(parquet.Write(&out, rows, options...))
	return out.String()
}

func openParquetText(file string) *parquet.File {
	return testutil.Must(parquet.OpenFile(strings.NewReader(file), int64(len(file))))
}

func withFooter(file string, change func(*format.FileMetaData)) string {
	metadata := openParquetText(file).Metadata()
	change(metadata)
	footer := testutil.Must(thrift.Marshal(new(thrift.CompactProtocol), metadata))
	end := len(file) - 8 - int(binary.LittleEndian.Uint32([]byte(file[len(file)-8:])))
	return file[:end] + string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + "PAR1"
}

func TestParquetOfOtherWriters(t *testing.T) {
	rows := []flaggedRow{{new("hi"), true}, {nil, false}, {new("ho"), true}}
	hadoop := encodeAs{parquet.LookupCompressionCodec(format.Lz4), func(page []byte) []byte {
		block := testutil.Must(parquet.Lz4Raw.Encode(nil, page))
		sizes := binary.BigEndian.AppendUint32(nil, uint32(len(page)))
		return append(binary.BigEndian.AppendUint32(sizes, uint32(len(block))), block...)
	}}
	leavesEmpty := encodeAs{&parquet.Snappy, func(page []byte) []byte {
		if len(page) == 0 {
			return nil
		}
		return testutil.Must(parquet.Snappy.Encode(nil, page))
	}}
	plain := parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain)
	for name, file := range map[string]string{
		"Hadoop's LZ4": parquetOf(rows, parquet.Compression(hadoop)),
		"empty pages":  parquetOf(rows, plain, parquet.Compression(leavesEmpty), parquet.MaxRowsPerRowGroup(1)),
		"Impala's list of encodings": withFooter(parquetOf(rows), func(m *format.FileMetaData) {
			const plainDictionary = 2
			m.RowGroups[0].Columns[1].MetaData.Encoding = []format.Encoding{format.RLE, plainDictionary, format.Plain}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			written := convert(t, save(t, "a.parquet", file), "x.parquet")
			got := testutil.Must(states(t, save(t, "b.parquet", written), Options{TextColumn: "text,flag,a"}))
			want := `{"text":"hi","flag":true,"a":"x"} {"text":"","flag":false,"a":""} {"text":"ho","flag":true,"a":"x"}`
			if got != want {
				t.Errorf("got %s", got)
			}
			if openParquetText(written).Metadata().RowGroups[0].Columns[1].MetaData.DictionaryPageOffset != 0 {
				t.Error("the booleans have a dictionary, which Arrow cannot read")
			}
		})
	}
}

func TestDamagedParquetIsRefused(t *testing.T) {
	file := withFooter(parquetOf([]flaggedRow{{new("hi"), true}}), func(m *format.FileMetaData) {
		m.NumRows, m.RowGroups[0].NumRows = 2, 2
	})
	_, err := states(t, save(t, "a.parquet", file), Options{})
	wantError(t, err, "row 2: unexpected EOF")
	_, err = states(t, save(t, "a.parquet", parquetOf([]flaggedRow{{new("caf\xe9"), true}})), Options{})
	wantError(t, err, `row 1: in "text", a string is not UTF-8`)

	file = parquetOf([]flaggedRow{{new("refund"), true}}, parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.RLEDictionary))
	_, err = states(t, save(t, "a.parquet", strings.Replace(file, "refund", "defund", 1)), Options{})
	wantError(t, err, "checksum")
	file = withFooter(file, func(m *format.FileMetaData) { m.Schema[2].Type = thrift.New(format.Type(9)) })
	_, err = states(t, save(t, "a.parquet", file), Options{})
	wantError(t, err, `the column "flag" has an unknown type`)
}

func TestADamagedArrowSchemaIsIgnored(t *testing.T) {
	file := testutil.Must(os.ReadFile(typedParquet))
	schema, _ := openParquetText(string(file)).Lookup("ARROW:schema")
	start := strings.Index(string(file), schema)
	for at := 0; at < len(schema)-4; at += 7 {
		damaged := slices.Clone(file)
		damaged[start+at] = '/'
		var stdin io.Reader = strings.NewReader(string(damaged))
		if _, err := rewrite(t, "-", "x.parquet", "x", Options{Stdin: stdin}); err != nil {
			t.Fatalf("byte %d: %v", at, err)
		}
	}
}

// Arrow cannot read a page whose header has the copies of a long text.
func TestParquetStoresALongTextOnce(t *testing.T) {
	const size = 1 << 20
	written := convert(t, save(t, "a.csv", "text\n"+strings.Repeat("t", size)+"\n"), "x.parquet")
	if len(written) > size/2 {
		t.Errorf("a text of %d equal bytes took %d", size, len(written))
	}
}
