package dataset

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// A workbook writes what XML cannot hold as _xHHHH_, in UTF-16 (ECMA-376 part 1, ST_Xstring).
var (
	escapedRun  = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)
	needsEscape = regexp.MustCompile(`_x[0-9A-Fa-f]{4}|[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]`)
)

func unescapeCell(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedRun.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[len("_xHHHH_"):] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

// escapeCell returns a text as it stands in a workbook's XML.
func escapeCell(text string) string {
	isRare := func(r rune) bool { return r < ' ' && r != '\n' || r == '_' || r >= 0xFFFE }
	if !strings.ContainsFunc(text, isRare) {
		return escapeXML(text) // The expression takes far longer.
	}
	return escapeXML(needsEscape.ReplaceAllStringFunc(text, func(found string) string {
		runes := []rune(found)
		return fmt.Sprintf("_x%04X_%s", runes[0], string(runes[1:]))
	}))
}

func escapeXML(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // A strings.Builder cannot fail.
	return out.String()
}
