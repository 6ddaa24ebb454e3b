// Package archive keeps the history in an SQLite file. It knows the tables, and
// leaves it to its caller to say what is worth recording.
package archive

import (
	"context"
	"database/sql"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // the driver
)

//go:embed schema.sql
var schema string

//go:embed story.sql
var storyView string

const (
	applicationID = 0x69627377 // "ibsw"
	formatVersion = 2          // 2 added events.did and modules
)

// A Tx is one transaction. Its first failure makes every later step do nothing
// and is returned at the end, so the steps need no checks of their own.
type Tx struct {
	tx         *sql.Tx
	version    int // of the file's format
	err        error
	statements map[string]*sql.Stmt
	nodeIDs    map[string]nodeID
}

// Update runs change in a transaction, and creates or upgrades the file first. It
// waits for other users of the file only as long as timeout. A file that is
// damaged, or is not a history of this format, is left as it is.
func Update(path string, timeout time.Duration, change func(*Tx)) error {
	return transact(path, "rwc", "immediate", timeout, func(t *Tx) {
		if t.isBlank() {
			t.script(fmt.Sprintf("PRAGMA application_id = %d;\n%s", applicationID, schema))
		} else if t.version == 1 {
			t.script("ALTER TABLE events ADD COLUMN did TEXT; DROP VIEW story;")
		}
		if t.err == nil && !t.hasModules() {
			_, t.err = t.tx.Exec(modulesTable + "INSERT INTO modules " + earlierModules)
		}
		change(t)
	})
}

// Read runs look in a transaction, unless nothing has been recorded yet.
func Read(path string, timeout time.Duration, look func(*Tx)) error {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	// With write access, SQLite can roll back what a killed run left half done.
	return transact(path, "rw", "deferred", timeout, func(t *Tx) {
		if !t.isBlank() {
			look(t)
		}
	})
}

func transact(path, mode, lock string, timeout time.Duration, do func(*Tx)) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	// Unlike the write-ahead log, the rollback journal lets users without write access read.
	options := url.Values{"mode": {mode}, "_txlock": {lock}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", timeout.Milliseconds()), "temp_store(memory)", "cache_size(-65536)",
	}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: absolute, RawQuery: options.Encode()}).String())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	// What a run has seen is recorded even after Ctrl-C.
	tx, err := db.BeginTx(context.Background(), nil)
	if err != nil {
		return err
	}
	t := &Tx{tx: tx, statements: map[string]*sql.Stmt{}, nodeIDs: map[string]nodeID{}}
	do(t)
	if t.err != nil {
		_ = tx.Rollback() // SQLite may have done so already.
		return t.err
	}
	return tx.Commit()
}

// isBlank reports whether the file is empty. It sets t's error if the file is some other database.
func (t *Tx) isBlank() bool {
	var application, tables int
	t.row(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version`,
		nil, &application, &t.version, &tables)
	switch {
	case t.err != nil:
	case application == 0 && tables == 0:
		return true
	case application != applicationID:
		t.err = errors.New("this database is not an ibsweep history")
	case t.version < 1 || t.version > formatVersion:
		t.err = fmt.Errorf("this ibsweep does not know format version %d", t.version)
	}
	return false
}

// script runs the statements that give the tables the latest format, and adds the view.
func (t *Tx) script(tables string) {
	if t.err == nil {
		_, t.err = t.tx.Exec(fmt.Sprintf("%s\n%s\nPRAGMA user_version = %d;", tables, storyView, formatVersion))
		t.version = formatVersion
	}
}

// args are the values of a statement's parameters.
type args = []any

func (t *Tx) prepare(query string) *sql.Stmt {
	if t.err == nil && t.statements[query] == nil {
		t.statements[query], t.err = t.tx.Prepare(query)
	}
	return t.statements[query]
}

// exec runs a statement, and returns the id of the row that it inserted, if it did.
func (t *Tx) exec(query string, values args) int64 {
	statement := t.prepare(query)
	if t.err != nil {
		return 0
	}
	var result sql.Result
	result, t.err = statement.Exec(values...)
	if t.err != nil {
		return 0
	}
	id, _ := result.LastInsertId() // This driver always has one.
	return id
}

// each scans every row of a query into columns, and calls do after each.
func (t *Tx) each(query string, values args, columns []any, do func()) {
	statement := t.prepare(query)
	if t.err != nil {
		return
	}
	rows, err := statement.Query(values...)
	if err != nil {
		t.err = err
		return
	}
	defer rows.Close()
	for t.err == nil && rows.Next() {
		t.err = rows.Scan(columns...)
		if t.err == nil {
			do()
		}
	}
	t.err = errors.Join(t.err, rows.Err())
}

// row scans the one row of a query, and reports whether there was any.
func (t *Tx) row(query string, values args, columns ...any) (found bool) {
	t.each(query, values, columns, func() { found = true })
	return found
}

// Progress returns how far a recurring task has come, or zero.
func (t *Tx) Progress(name string) (value int64) {
	t.row(`SELECT value FROM progress WHERE name = ?`, args{name}, &value)
	return value
}

// SetProgress notes how far a recurring task has come.
func (t *Tx) SetProgress(name string, value int64) {
	t.exec(`REPLACE INTO progress VALUES (?, ?)`, args{name, value})
}

// orNull stores a zero value as NULL.
func orNull[T comparable](value T) sql.Null[T] {
	var zero T
	return sql.Null[T]{V: value, Valid: value != zero}
}

func seconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

func timeOf(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}
