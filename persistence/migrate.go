package persistence

import (
	"context"
	"embed"
	"fmt"

	"github.com/uptrace/bun"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies, in one transaction, the migrations that the database lacks.
// The storage format is the number of migrations.
func (s *Store) migrate(ctx context.Context) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	return s.commits.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
		if _, err := tx.Tx.ExecContext(ctx, s.engine.ddl("$LOCK CREATE TABLE IF NOT EXISTS storage_format (version BIGINT PRIMARY KEY)")); err != nil {
			return fmt.Errorf("prepare the database: %w", err)
		}
		var format int
		if err := tx.NewRaw("SELECT coalesce(max(version), 0) FROM storage_format").Scan(ctx, &format); err != nil {
			return err
		}
		if format > len(files) {
			return fmt.Errorf("the database has storage format %d, but this version of Parley reads only up to %d: upgrade Parley", format, len(files))
		}
		for i, file := range files[format:] {
			text, err := migrations.ReadFile("migrations/" + file.Name())
			if err != nil {
				return err
			}
			if _, err := tx.Tx.ExecContext(ctx, s.engine.ddl(string(text))); err != nil {
				return fmt.Errorf("migration %s: %w", file.Name(), err)
			}
			if _, err := tx.ExecContext(ctx, "INSERT INTO storage_format VALUES (?)", format+i+1); err != nil {
				return err
			}
		}
		return nil
	})
}
