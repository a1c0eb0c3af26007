package sandbox

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gavel/internal/plain"
)

func run(query Query, limits Limits) (result Result, err error) {
	db, err := open(query.Path, limits)
	if err != nil {
		return result, err
	}
	defer db.close()
	result.Columns, err = db.prepare(query.SQL)
	if err != nil {
		return result, err
	}
	bytesLeft := query.KeepBytes
	set := rowSet{sha256.New(), map[rowHash]bool{}}
	for i, name := range result.Columns {
		result.Columns[i] = plain.Shorten(name, 200)
	}
	for {
		more, err := db.step()
		if err != nil {
			return result, err
		}
		if !more {
			break
		}
		result.Count++
		if result.Count > limits.Rows {
			return result, fmt.Errorf("the query was cut off at the limit of %s rows; add a LIMIT, or aggregate",
				plain.Count(limits.Rows))
		}
		if len(result.Rows) < query.KeepRows && bytesLeft > 0 {
			var row []string
			for i := 0; i < len(result.Columns) && bytesLeft > 0; i++ {
				row = append(row, literal(db.value(i), bytesLeft))
				bytesLeft -= len(row[i])
			}
			result.Rows = append(result.Rows, row)
		}
		if query.Digest {
			set.add(len(result.Columns), db.value)
		}
	}
	if query.Digest {
		result.Digest = set.digest()
	}
	return result, nil
}

// literal spells a value as SQL does, from at most its first bytesLeft bytes.
func literal(value any, bytesLeft int) string {
	switch v := value.(type) {
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		text := strconv.FormatFloat(v, 'g', -1, 64)
		if !strings.ContainsAny(text, ".eI") {
			text += ".0"
		}
		return text
	case text:
		valid := strings.ToValidUTF8(string(v[:min(len(v), bytesLeft)]), "\uFFFD")
		return "'" + strings.ReplaceAll(valid, "'", "''") + "'"
	case blob:
		return fmt.Sprintf("x'%x'", []byte(v[:min(len(v), bytesLeft)]))
	}
	return "NULL"
}

// Text undoes the quoting of a literal that holds text.
func Text(literal string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(literal, "'"), "'"), "''", "'")
}

type rowHash [sha256.Size]byte

// rowSet compares as a Python set of tuples, which is BIRD's rule: 1 equals 1.0, but not '1'.
type rowSet struct {
	hash hash.Hash
	rows map[rowHash]bool
}

func (s rowSet) add(columns int, value func(column int) any) {
	s.hash.Reset()
	for i := range columns {
		v := value(i)
		if f, isFloat := v.(float64); isFloat && f == math.Trunc(f) && f >= -0x1p63 && f < 0x1p63 {
			v = int64(f)
		}
		switch v := v.(type) {
		case text:
			fmt.Fprintf(s.hash, "t%d:", len(v))
			s.hash.Write(v)
		case blob:
			fmt.Fprintf(s.hash, "b%d:", len(v))
			s.hash.Write(v)
		default:
			fmt.Fprintf(s.hash, "%T %v;", v, v)
		}
	}
	s.rows[rowHash(s.hash.Sum(nil))] = true
}

func (s rowSet) digest() string {
	s.hash.Reset()
	sorted := slices.SortedFunc(maps.Keys(s.rows), func(a, b rowHash) int { return bytes.Compare(a[:], b[:]) })
	for _, row := range sorted {
		s.hash.Write(row[:])
	}
	return fmt.Sprintf("%x", s.hash.Sum(nil))
}
