package persistence

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// lockWait gives a process that was just killed time to let go.
const lockWait = 2 * time.Second

var errLocked = errors.New("another Parley process is using this database; several nodes need Postgres and `cluster` in every config")

type sqliteEngine struct {
	lock     *flock.Flock
	conn     driver.Conn // that prepared belongs to
	prepared map[string]driver.Stmt
	args     []driver.NamedValue
}

func sqliteDSN(path string, pragmas ...string) string {
	query := url.Values{"_pragma": append([]string{"busy_timeout(3000)"}, pragmas...), "_txlock": {"immediate"}}
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?" + query.Encode()
}

func (s *Store) openSQLite(ctx context.Context, options Options) error {
	if options.Shared {
		return errors.New("a cluster needs a postgres:// database")
	}
	if err := checkSQLitePath(options.Location); err != nil {
		return err
	}
	// SQLite would create the file readable by all, and it holds every conversation.
	file, err := os.OpenFile(options.Location, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("create the database: %w", err)
	}
	path, err := filepath.EvalSymlinks(options.Location)
	if err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	lock := flock.New(path + ".lock")
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, 50*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return errLocked
	} else if err != nil {
		return fmt.Errorf("lock the database: %w", err)
	}
	pool := func(size int, pragmas ...string) *bun.DB {
		db, _ := sql.Open("sqlite", sqliteDSN(path, pragmas...)) // fails only for an unknown driver
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		return bun.NewDB(db, sqlitedialect.New())
	}
	s.engine = &sqliteEngine{lock: lock}
	s.commits = pool(1, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "secure_delete(ON)",
		"cache_size(-16000)", "wal_autocheckpoint(4000)", "journal_size_limit(67108864)", "temp_store(MEMORY)")
	s.reads, s.writes = pool(max(4, runtime.GOMAXPROCS(0)), "query_only(ON)"), s.commits
	if err := s.commits.PingContext(ctx); err != nil {
		return errors.Join(fmt.Errorf("open %s as a SQLite database: %w", path, err), s.disconnect())
	}
	return nil
}

func checkSQLite(ctx context.Context, path string) error {
	if err := checkSQLitePath(path); err != nil {
		return err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		probe, err := os.CreateTemp(filepath.Dir(path), ".parley-check")
		if err != nil {
			return fmt.Errorf("the database cannot be created: %w", err)
		}
		return errors.Join(probe.Close(), os.Remove(probe.Name()))
	}
	db, err := sql.Open("sqlite", sqliteDSN(path, "query_only(ON)"))
	if err != nil {
		return err
	}
	if _, err = db.ExecContext(ctx, "SELECT count(*) FROM sqlite_schema"); err != nil {
		err = fmt.Errorf("open %s as a SQLite database: %w", path, err)
	}
	return errors.Join(err, db.Close())
}

func (*sqliteEngine) ddl(migration string) string {
	return strings.NewReplacer("$TEXT", "TEXT", "$BYTES", "BLOB", "$SERIAL", "INTEGER PRIMARY KEY", "$CLUSTERED", "WITHOUT ROWID", "$LOCK", "").Replace(migration)
}

func (*sqliteEngine) rejected(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code()&0xff == sqlite3.SQLITE_CONSTRAINT || failure.Code()&0xff == sqlite3.SQLITE_TOOBIG)
}

// write uses prepared statements on the driver itself: parsing would cost more than the writes.
// The file lock keeps other processes out, so epochs need no check.
func (e *sqliteEngine) write(_ context.Context, driverConn any, b *batch) error {
	if conn := driverConn.(driver.Conn); conn != e.conn {
		e.conn, e.prepared = conn, map[string]driver.Stmt{}
	}
	err := e.exec("BEGIN IMMEDIATE", nil)
	for statement, rows := range b.all {
		for _, row := range rows {
			if err == nil {
				err = e.exec(statement.rowSQL, row)
			}
		}
	}
	if err == nil {
		err = e.exec("COMMIT", nil)
	}
	if err != nil {
		_ = e.exec("ROLLBACK", nil) // SQLite may have rolled back already
	}
	return err
}

func (e *sqliteEngine) exec(query string, row []any) (err error) {
	statement := e.prepared[query]
	if statement == nil {
		if statement, err = e.conn.Prepare(query); err != nil {
			return err
		}
		e.prepared[query] = statement
	}
	e.args = e.args[:0]
	for i, value := range row {
		e.args = append(e.args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	// busy_timeout is the deadline; a context would cost a goroutine a statement.
	_, err = statement.(driver.StmtExecContext).ExecContext(context.Background(), e.args)
	return err
}

// close finalises the prepared statements first, without which SQLite stays open.
func (e *sqliteEngine) close(disconnect func() error) error {
	for _, statement := range e.prepared {
		_ = statement.Close()
	}
	return errors.Join(disconnect(), e.lock.Close())
}
