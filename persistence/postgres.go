package persistence

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/oklog/ulid/v2"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/parley/parley/actors/chat"
)

const (
	poolSize = 12
	// Advisory locks are per schema, since each schema can hold a Parley of its own.
	processLock   = "(1885434476, hashtext(current_schema()))"
	migrationLock = "(1885434477, hashtext(current_schema()))"

	// fence divides by zero, which aborts the batch, if any shard has a newer epoch.
	// Only FOR SHARE makes a claim wait for this commit; id order prevents deadlock.
	fence = `SELECT 1 / (count(*) = cardinality($1::bigint[]))::int FROM (
		SELECT 1 FROM shards s JOIN unnest($1::bigint[], $2::bigint[]) AS held (id, epoch)
		ON s.id = held.id AND held.epoch IN (s.epoch, s.finisher)
		ORDER BY s.id FOR SHARE OF s) locked`
	divisionByZero = "22012"
)

type postgresEngine struct{}

func postgresConfig(location string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil || splitPassword.MatchString(location) {
		return nil, errors.New("the database URL is not valid; a password with @, / or # in it must be percent-encoded") // pgx's error may quote the password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = quick
	}
	return config, nil
}

func (s *Store) openPostgres(ctx context.Context, options Options) error {
	config, err := postgresConfig(options.Location)
	if err != nil {
		return err
	}
	// A node that freezes or vanishes must not keep its locks from the next owner.
	maps.Copy(config.RuntimeParams, map[string]string{
		"idle_in_transaction_session_timeout": "2s", "application_name": "parley",
		"tcp_keepalives_idle": "5", "tcp_keepalives_interval": "2", "tcp_keepalives_count": "3",
	})
	inlined := config.Copy()
	inlined.DefaultQueryExecMode = pgx.QueryExecModeExec // bun inlines its arguments, so a statement cache would only churn
	pool := stdlib.OpenDB(*inlined, stdlib.OptionAfterConnect(insistOnDisk))
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)

	session := "parley " + ulid.Make().String()
	if config.RuntimeParams["application_name"] = session; options.Shared {
		s.sharedSession = session
	}
	// Postgres would plan a small group's statements anew each time, which costs more than running them.
	config.RuntimeParams["plan_cache_mode"] = "force_generic_plan"
	single := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		err := errors.Join(insistOnDisk(ctx, conn), lockPostgres(ctx, conn, options.Shared))
		if err != nil {
			_ = conn.Close(ctx)
		}
		return err
	}))
	single.SetMaxOpenConns(1)
	if err := single.PingContext(ctx); err != nil {
		return errors.Join(fmt.Errorf("connect to Postgres: %w", err), pool.Close(), single.Close())
	}
	s.engine, s.reads, s.commits = postgresEngine{}, bun.NewDB(pool, pgdialect.New()), bun.NewDB(single, pgdialect.New())
	s.writes = s.reads
	return nil
}

// insistOnDisk overrides a server default under which a commit is reported before it is durable.
func insistOnDisk(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'")
	return err
}

func lockPostgres(ctx context.Context, conn *pgx.Conn, shared bool) error {
	// This process's last connection may linger, with the lock and a commit that must not land later.
	_, err := conn.Exec(ctx, `SELECT pg_terminate_backend(pid, 2000) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()`)
	try := "SELECT pg_try_advisory_lock" + processLock
	if shared {
		try = "SELECT pg_try_advisory_lock_shared" + processLock
	}
	for deadline := time.Now().Add(lockWait); err == nil; time.Sleep(50 * time.Millisecond) {
		var locked bool
		if err = conn.QueryRow(ctx, try).Scan(&locked); locked {
			return nil
		}
		if time.Now().After(deadline) {
			return errLocked
		}
	}
	return err
}

func checkPostgres(ctx context.Context, location string) error {
	config, err := postgresConfig(location)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func (postgresEngine) ddl(migration string) string {
	return strings.NewReplacer("$TEXT", `TEXT COLLATE "C"`, "$BYTES", "BYTEA", "$SERIAL", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
		"$CLUSTERED", "", "$LOCK", "SELECT pg_advisory_xact_lock"+migrationLock+";").Replace(migration)
}

func (postgresEngine) rejected(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	// Bad data, a broken constraint, a deadlock, a value too large.
	return errors.Is(err, chat.ErrFenced) || ok && slices.Contains([]string{"21", "22", "23", "40", "54"}, failure.Code[:2])
}

func (postgresEngine) close(disconnect func() error) error { return disconnect() }

// write sends the whole batch in one round trip, with one statement a table. A pipeline is one transaction.
func (postgresEngine) write(ctx context.Context, driverConn any, b *batch) error {
	conn := driverConn.(*stdlib.Conn).Conn()
	var pipeline pgx.Batch
	shards, epochs := []int64{}, []int64{}
	for held := range b.epochs {
		shards, epochs = append(shards, int64(held.shard)), append(epochs, held.epoch)
	}
	pipeline.Queue(fence, shards, epochs)
	for statement, rows := range b.all {
		if statement.bulkSQL != "" {
			pipeline.Queue(statement.bulkSQL, columnsOf(statement, rows)...)
			continue
		}
		for _, row := range rows {
			pipeline.Queue(statement.rowSQL, row...)
		}
	}
	err := conn.SendBatch(ctx, &pipeline).Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == divisionByZero {
		return chat.ErrFenced
	}
	return err
}

func columnsOf(s *statement, rows [][]any) []any {
	columns := make([]any, len(s.types))
	for i, kind := range s.types {
		switch kind {
		case "bigint":
			columns[i] = column(rows, i, func(v int64, ok bool) pgtype.Int8 { return pgtype.Int8{Int64: v, Valid: ok} })
		case "float8":
			columns[i] = column(rows, i, func(v float64, ok bool) pgtype.Float8 { return pgtype.Float8{Float64: v, Valid: ok} })
		case "text":
			columns[i] = column(rows, i, func(v string, _ bool) string { return v })
		default:
			columns[i] = column(rows, i, func(v []byte, _ bool) []byte { return v })
		}
	}
	return columns
}

func column[From, To any](rows [][]any, i int, convert func(From, bool) To) []To {
	values := make([]To, len(rows))
	for r, row := range rows {
		value, notNull := row[i].(From)
		values[r] = convert(value, notNull)
	}
	return values
}
