// Package persistence stores everything, in Postgres or SQLite, through one implementation.
//
// Conversations' changes go through one committer, which writes them in groups
// and reports each only once it is on disk. Reads use bun and a pool of their
// own. The two databases differ only in their [engine].
package persistence

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uptrace/bun"

	"github.com/parley/parley/actors/chat"
)

const (
	// quick bounds what a turn waits for, and slow a report.
	quick = 3 * time.Second
	slow  = 30 * time.Second
)

// An engine is what is particular to one database.
type engine interface {
	// write runs the batch as one transaction on the driver's connection.
	write(ctx context.Context, driverConn any, b *batch) error
	// rejected reports whether an error is about the data, so that the transaction surely failed and others may succeed.
	rejected(err error) bool
	// ddl turns a migration into this database's SQL.
	ddl(migration string) string
	close(disconnect func() error) error
}

// Options says how to open a database.
type Options struct {
	// Location is a SQLite path or a postgres:// URL.
	Location string
	// Shared lets other nodes of a cluster use the database too.
	Shared bool
	Log    *slog.Logger
}

// Store is an open database.
type Store struct {
	engine engine
	reads  *bun.DB
	writes *bun.DB // on SQLite, the same one connection as commits
	// commits is one connection, which holds this process's lock on the database.
	commits *bun.DB
	// sharedSession is that connection's name in Postgres, if other nodes may be there too.
	sharedSession string
	log           *slog.Logger

	committer
	failing    atomic.Bool
	lastLogged atomic.Int64

	idsMu          sync.Mutex
	nextID, lastID int64
}

// IsPostgres tells a Postgres URL from a SQLite path.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Open locks and migrates the database, and starts the committer.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{log: options.Log}
	open := s.openSQLite
	if IsPostgres(options.Location) {
		open = s.openPostgres
	}
	if err := open(ctx, options); err != nil {
		return nil, err
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, s.disconnect())
	}
	s.startCommitter(options.Shared)
	return s, nil
}

// Check tries a database without locking, creating or changing it.
func Check(ctx context.Context, location string) error {
	if IsPostgres(location) {
		return checkPostgres(ctx, location)
	}
	return checkSQLite(ctx, location)
}

// Close commits what is queued and disconnects.
func (s *Store) Close() error {
	s.stopCommitter()
	return s.disconnect()
}

func (s *Store) disconnect() error {
	return s.engine.close(func() error { return errors.Join(s.reads.Close(), s.commits.Close()) })
}

// Healthy reports whether the last write succeeded.
func (s *Store) Healthy() bool { return !s.failing.Load() }

// within runs a query with a deadline, and turns its error into one for clients.
func (s *Store) within(ctx context.Context, limit time.Duration, query func(context.Context) error) error {
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := query(timed)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sql.ErrNoRows):
		return chat.ErrNotFound
	case ctx.Err() == nil:
		s.complain(err)
	}
	return fmt.Errorf("%w: %w", chat.ErrUnavailable, err)
}

// complain logs at most once a second, since a database that is down fails everything.
func (s *Store) complain(err error) {
	if now := time.Now().Unix(); s.lastLogged.Swap(now) != now {
		s.log.Error("the database failed", "error", err)
	}
}

// encode leaves "<" as it is, so that stored JSON keeps the bytes that a person approved.
func encode(record any) []byte {
	buffer := bytes.NewBuffer(make([]byte, 0, 512))
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
		panic(fmt.Errorf("encode %T: %w", record, err)) // records hold only valid JSON
	}
	return buffer.Bytes()[:buffer.Len()-1]
}

// decodeAll reads the body column of a query.
func decodeAll[T any](ctx context.Context, query *bun.SelectQuery) ([]*T, error) {
	var rows []struct{ Body []byte }
	if err := query.Column("body").Scan(ctx, &rows); err != nil {
		return nil, err
	}
	records := make([]*T, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row.Body, &records[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// exec runs one write that is no part of a conversation.
func (s *Store) exec(ctx context.Context, query string, args ...any) error {
	return s.within(ctx, quick, func(ctx context.Context) error {
		_, err := s.writes.ExecContext(ctx, query, args...)
		return err
	})
}
