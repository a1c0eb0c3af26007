package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/dustin/go-humanize"
	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// This file calls SQLite's own interface. The database/sql driver over it runs
// every statement of a text, and turns what a DATE column holds into a time.

const (
	longestValue = 16 << 20
	longestWait  = 3 * time.Second
	pointerSize  = 8
)

var (
	errNotAQuery = errors.New("the database is read-only, and only a SELECT is run: " +
		"no changes, ATTACH, VACUUM, pragmas or extensions")
	// errMidWrite is a writer's lock, or the journal of one that crashed, which only a writer may roll back.
	errMidWrite = errors.New("in the middle of a write")
	errSeveral  = errors.New("only one statement is allowed at a time, so nothing was run")
)

// A text or a blob is SQLite's memory, until the next step.
type (
	text []byte
	blob []byte
)

// connection has one statement.
type connection struct {
	tls           *libc.TLS
	db, statement uintptr
	limits        Limits
}

// limitMemory must come before any other call. This build counts no memory unless it is asked to.
func limitMemory(bytes int64) error {
	tls := libc.NewTLS()
	defer tls.Close()
	on := libc.NewVaList(int32(1))
	defer libc.Xfree(tls, on)
	code := sqlite3.Xsqlite3_config(tls, sqlite3.SQLITE_CONFIG_MEMSTATUS, on)
	if code != sqlite3.SQLITE_OK {
		return fmt.Errorf("SQLite cannot count its memory (code %d)", code)
	}
	sqlite3.Xsqlite3_hard_heap_limit64(tls, bytes)
	return nil
}

func open(path string, limits Limits) (*connection, error) {
	address, err := addressOf(path)
	if err != nil {
		return nil, errors.New("the database's file cannot be opened")
	}
	c := &connection{tls: libc.NewTLS(), limits: limits}
	if err := c.connect(address); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// addressOf returns the URI of a database. Even a reader creates files beside one in WAL mode, unless it is called
// immutable. That skips locks, logs and journals, so it is only for such a database that nobody has open.
func addressOf(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", err
	}
	// A drive letter, too, comes after a slash.
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
	if !strings.HasPrefix(address.Path, "/") {
		address.Path = "/" + address.Path
	}
	hasBeside := func(suffix string) bool {
		info, err := os.Stat(path + suffix)
		return err == nil && info.Size() > 0
	}
	if inWALMode(path) && !slices.ContainsFunc([]string{"-wal", "-shm", "-journal"}, hasBeside) {
		address.RawQuery = "immutable=1"
	}
	return address.String(), nil
}

// inWALMode reads the header's "read version", of sqlite.org/fileformat.html.
func inWALMode(path string) bool {
	const offset, wal = 19, 2
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var version [1]byte
	_, err = file.ReadAt(version[:], offset)
	return err == nil && version[0] == wal
}

func (c *connection) connect(address string) error {
	err := c.withText(address, func(name, out uintptr) error {
		code := sqlite3.Xsqlite3_open_v2(c.tls, name, out, sqlite3.SQLITE_OPEN_READONLY|sqlite3.SQLITE_OPEN_URI, 0)
		c.db = pointerAt(out)
		return c.check(code)
	})
	if err != nil {
		return err
	}
	// A short write is waited out, in a small part of the query's time.
	sqlite3.Xsqlite3_busy_timeout(c.tls, c.db, int32(min(c.limits.Time/10, longestWait).Milliseconds()))
	// Sorts stay under the limit on memory, where they would fill the disk.
	err = c.withText("PRAGMA temp_store = MEMORY", func(sql, _ uintptr) error {
		return c.check(sqlite3.Xsqlite3_exec(c.tls, c.db, sql, 0, 0, 0))
	})
	if err != nil {
		return err
	}
	sqlite3.Xsqlite3_limit(c.tls, c.db, sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	sqlite3.Xsqlite3_limit(c.tls, c.db, sqlite3.SQLITE_LIMIT_LENGTH, longestValue)
	// Translated C takes a Go function's value as its pointer.
	callback := authorize
	return c.check(sqlite3.Xsqlite3_set_authorizer(c.tls, c.db, *(*uintptr)(unsafe.Pointer(&callback)), 0))
}

// authorize is asked about each part of a statement as that is compiled, which is when a pragma acts.
func authorize(_ *libc.TLS, _ uintptr, action int32, first, second, _, _ uintptr) int32 {
	allowed := false
	switch action {
	case sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE:
		allowed = true
	case sqlite3.SQLITE_FUNCTION:
		allowed = libc.GoString(second) != "load_extension"
	case sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE:
		// Virtual tables compile these even to be read. prepare refuses them in a query.
		allowed = true
	case sqlite3.SQLITE_PRAGMA:
		allowed = libc.GoString(first) == "data_version" // which full-text search reads
	}
	if allowed {
		return sqlite3.SQLITE_OK
	}
	return sqlite3.SQLITE_DENY
}

// prepare compiles the statement, and returns its columns.
func (c *connection) prepare(sql string) (columns []string, err error) {
	if strings.ContainsRune(sql, 0) {
		return nil, errors.New("the SQL holds a NUL character")
	}
	err = c.withText(sql, func(rest, out uintptr) error {
		if err := c.check(sqlite3.Xsqlite3_prepare_v2(c.tls, c.db, rest, -1, out, out+pointerSize)); err != nil {
			return err
		}
		c.statement = pointerAt(out)
		if c.statement == 0 {
			return errors.New("the SQL is empty")
		}
		// What follows compiles to nothing if it is only comments and semicolons.
		code := sqlite3.Xsqlite3_prepare_v2(c.tls, c.db, pointerAt(out+pointerSize), -1, out, 0)
		second := pointerAt(out)
		if code != sqlite3.SQLITE_OK || second != 0 {
			sqlite3.Xsqlite3_finalize(c.tls, second)
			return errSeveral
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i := range sqlite3.Xsqlite3_column_count(c.tls, c.statement) {
		columns = append(columns, libc.GoString(sqlite3.Xsqlite3_column_name(c.tls, c.statement, i)))
	}
	if len(columns) == 0 || sqlite3.Xsqlite3_stmt_readonly(c.tls, c.statement) == 0 {
		return nil, errNotAQuery
	}
	return columns, nil
}

func (c *connection) step() (more bool, err error) {
	code := sqlite3.Xsqlite3_step(c.tls, c.statement)
	if code == sqlite3.SQLITE_ROW || code == sqlite3.SQLITE_DONE {
		return code == sqlite3.SQLITE_ROW, nil
	}
	return false, c.check(code)
}

// value returns nil, an int64, a float64, a text or a blob.
func (c *connection) value(column int) any {
	i := int32(column)
	content := func(start uintptr) []byte {
		if start == 0 {
			return nil
		}
		return libc.GoBytes(start, int(sqlite3.Xsqlite3_column_bytes(c.tls, c.statement, i)))
	}
	switch sqlite3.Xsqlite3_column_type(c.tls, c.statement, i) {
	case sqlite3.SQLITE_INTEGER:
		return sqlite3.Xsqlite3_column_int64(c.tls, c.statement, i)
	case sqlite3.SQLITE_FLOAT:
		return sqlite3.Xsqlite3_column_double(c.tls, c.statement, i)
	case sqlite3.SQLITE_TEXT:
		return text(content(sqlite3.Xsqlite3_column_text(c.tls, c.statement, i)))
	case sqlite3.SQLITE_BLOB:
		return blob(content(sqlite3.Xsqlite3_column_blob(c.tls, c.statement, i)))
	}
	return nil
}

func (c *connection) close() {
	sqlite3.Xsqlite3_finalize(c.tls, c.statement)
	sqlite3.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
}

func (c *connection) check(code int32) error {
	if code == sqlite3.SQLITE_OK {
		return nil
	}
	message := libc.GoString(sqlite3.Xsqlite3_errmsg(c.tls, c.db))
	extended := sqlite3.Xsqlite3_extended_errcode(c.tls, c.db)
	switch {
	case code == sqlite3.SQLITE_BUSY || extended == sqlite3.SQLITE_READONLY_ROLLBACK:
		return errMidWrite
	case code == sqlite3.SQLITE_AUTH || strings.HasPrefix(message, "not authorized"):
		return errNotAQuery
	case code == sqlite3.SQLITE_NOMEM:
		return fmt.Errorf("the query was stopped at the memory limit of %s", humanize.IBytes(uint64(c.limits.Memory)))
	case code == sqlite3.SQLITE_TOOBIG:
		return fmt.Errorf("a value is over the limit of %s", humanize.IBytes(longestValue))
	}
	return errors.New(message)
}

// withText gives use a C string, and space for two pointers.
func (c *connection) withText(s string, use func(text, out uintptr) error) error {
	copied, err := libc.CString(s)
	if err != nil {
		return err
	}
	defer libc.Xfree(c.tls, copied)
	defer c.tls.Free(2 * pointerSize)
	return use(copied, c.tls.Alloc(2*pointerSize))
}

func pointerAt(address uintptr) uintptr {
	return uintptr(binary.NativeEndian.Uint64(libc.GoBytes(address, pointerSize)))
}
