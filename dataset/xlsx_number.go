package dataset

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// numberFormat is how a sheet shows a number. Only the format tells a date or a time from any other.
type numberFormat struct {
	// code is empty for a format that is built in.
	id   int
	code string

	hasDate, hasTime, isDuration bool
}

var (
	// notTimeCodes matches a format's literal text, colours, conditions, locales, exponents and words.
	notTimeCodes = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[+-]`)
	durationCode = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	// digitCode matches a place for a digit, other than those of a second's fraction.
	digitCode = regexp.MustCompile(`[#?]|(^|[^.0])0`)
)

// The built-in ids are those of ECMA-376 part 1, section 18.8.30, with its East Asian and Thai ones.
func newNumberFormat(id int, code string) numberFormat {
	f := numberFormat{id: id, code: code}
	within := func(first, last int) bool { return first <= id && id <= last }
	if code == "" {
		f.isDuration = id == 46 || id == 79
		f.hasTime = within(18, 22) || within(32, 33) || within(45, 47) || within(75, 80)
		f.hasDate = within(14, 17) || id == 22 || within(27, 31) || within(34, 36) || within(50, 58) ||
			within(71, 74) || id == 77 || id == 81
		return f
	}
	code = strings.ToLower(code)
	letters := notTimeCodes.ReplaceAllString(code, "")
	if digitCode.MatchString(letters) {
		return f // Its letters are a unit, as in 0.00 USD.
	}
	f.isDuration = durationCode.MatchString(code)
	f.hasTime = f.isDuration || strings.ContainsAny(letters, "hs")
	f.hasDate = strings.ContainsAny(letters, "yd") || !f.hasTime && strings.Contains(letters, "m")
	return f
}

const (
	day = 24 * time.Hour
	// lastSerial is 31 December 9999, and leapSerial the 29 February 1900 that only spreadsheets have.
	lastSerial = 2958465
	leapSerial = 60
	// maxClockDays tells a duration from a date of which only the time is shown: it is in 1927.
	maxClockDays = 10_000
)

var wholeNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)$`)

// value returns a stored number whole, or in ISO 8601's order if it is a date or a time.
func (f numberFormat) value(stored string, date1904 bool) cell {
	number, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return textCell(stored) // Some libraries store a NaN or an infinity by its name.
	}
	isClock := f.hasTime && !f.hasDate && math.Abs(number) < maxClockDays
	isDate := (f.hasDate || f.hasTime) && number >= 0 && number <= lastSerial
	switch {
	case isClock || f.isDuration && math.Abs(number) <= lastSerial:
		return textCell(clockText(number))
	case isDate && (date1904 || int(number) != leapSerial):
		return textCell(dateText(number, date1904, f.hasTime))
	case wholeNumber.MatchString(stored):
		return numberCell(stored)
	}
	return floatCell(number)
}

// millisecondsOf rounds to what a sheet keeps of a time.
func millisecondsOf(days float64) int64 { return int64(math.Round(days * float64(day.Milliseconds()))) }

// clockText lets the hours pass 24.
func clockText(days float64) string {
	const hour = 3_600_000
	sign := ""
	if days < 0 {
		sign = "-"
	}
	ms := millisecondsOf(math.Abs(days))
	return fmt.Sprintf("%s%02d:%s", sign, ms/hour, time.UnixMilli(ms%hour).UTC().Format("04:05.999"))
}

// dateText keeps the milliseconds, which excelize.ExcelDateToTime would round away.
func dateText(serial float64, date1904, withTime bool) string {
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if date1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if serial < leapSerial {
		epoch = epoch.Add(day)
	}
	ms := millisecondsOf(serial)
	date := time.UnixMilli(epoch.UnixMilli() + ms).UTC()
	if withTime || ms%day.Milliseconds() != 0 {
		return date.Format(localTimestamp)
	}
	return date.Format(time.DateOnly)
}

// formatter shows numbers as a sheet does. excelize does that only for a cell, so it has a workbook of one.
type formatter struct {
	date1904 bool
	book     *excelize.File
	styles   map[numberFormat]int
}

// show falls back on the value where the format hides it, or is not understood.
func (f *formatter) show(stored string, format numberFormat, value string) string {
	const sheet, place = "Sheet1", "A1"
	if f.book == nil {
		f.book = excelize.NewFile(excelize.Options{ShortDatePattern: "yyyy-mm-dd"})
		f.styles = map[numberFormat]int{}
		_ = f.book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &f.date1904})
	}
	if _, found := f.styles[format]; !found {
		style := excelize.Style{NumFmt: format.id}
		if format.code != "" {
			style = excelize.Style{CustomNumFmt: &format.code}
		}
		f.styles[format], _ = f.book.NewStyle(&style)
	}
	if err := f.book.SetCellDefault(sheet, place, stored); err != nil {
		return value
	}
	if err := f.book.SetCellStyle(sheet, place, place, f.styles[format]); err != nil {
		return value
	}
	shown, _ := f.book.GetCellValue(sheet, place)
	return cmp.Or(strings.TrimSpace(shown), value)
}
