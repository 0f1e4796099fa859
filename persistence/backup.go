package persistence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/uptrace/bun"
)

// idsSinceBackup is more ids than a server can have handed out between a backup and its restore.
const idsSinceBackup = 1 << 36

// Backup writes a consistent copy of a SQLite database, which may be in use, to a new file that is ready to be served.
func Backup(ctx context.Context, location, to string, log *slog.Logger) error {
	if IsPostgres(location) {
		return errors.New("the database is Postgres: back it up with pg_dump, and run `parley restored` after a restore")
	}
	if err := findSQLite(location); err != nil {
		return fmt.Errorf("there is no database to back up: %w", err)
	}
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s exists, and a backup overwrites nothing", to)
	}
	// The copy gets its name only when it is whole.
	work, err := os.MkdirTemp(filepath.Dir(to), ".parley-backup")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	draft := filepath.Join(work, "copy.db")
	source, _ := sql.Open("sqlite", sqliteDSN(location, "synchronous(FULL)")) // fails only for an unknown driver
	_, err = source.ExecContext(ctx, "VACUUM INTO ?", draft)
	if err := errors.Join(err, source.Close()); err != nil {
		return fmt.Errorf("copy the database: %w", err)
	}
	if err := os.Chmod(draft, 0o600); err != nil {
		return err
	}
	if _, err := MarkRestored(ctx, draft, log); err != nil {
		return err
	}
	return os.Rename(draft, to)
}

// MarkRestored prepares a database that may have lost its latest commits, and returns how many runs are open.
// Those runs may have gone further than it says, so each of their changing calls will need a new approval.
func MarkRestored(ctx context.Context, location string, log *slog.Logger) (open int, err error) {
	if err := findSQLite(location); err != nil && !IsPostgres(location) {
		return 0, fmt.Errorf("there is no restored database: %w", err)
	}
	s, err := Open(ctx, Options{Location: location, Log: log})
	if err != nil {
		return 0, err
	}
	runs, err := scanRuns(ctx, s.selectRuns().Where("completed_at IS NULL"))
	if err == nil {
		err = s.writes.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
			for _, run := range runs {
				run.RestoredPos, run.Metadata = run.LastPos, nil
				if _, err := tx.ExecContext(ctx, "UPDATE runs SET body = ? WHERE id = ?", encode(run), run.ID); err != nil {
					return err
				}
			}
			// Clients may hold ids that were handed out after the backup.
			_, err := tx.ExecContext(ctx, "UPDATE counters SET value = value + ? WHERE name = 'ids'", idsSinceBackup)
			return err
		})
	}
	return len(runs), errors.Join(err, s.Close())
}
