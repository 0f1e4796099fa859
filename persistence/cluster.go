package persistence

import (
	"context"

	"github.com/oklog/ulid/v2"
)

// Cluster returns the id of the database's cluster and the fingerprint of its secret. The first caller founds it.
func (s *Store) Cluster(ctx context.Context, fingerprint string) (id, stored string, err error) {
	err = s.within(ctx, quick, func(ctx context.Context) error {
		return s.writes.NewRaw("INSERT INTO cluster VALUES (1, ?, ?) ON CONFLICT (one) DO UPDATE SET one = 1 RETURNING id, fingerprint",
			ulid.Make().String(), fingerprint).Scan(ctx, &id, &stored)
	})
	return id, stored, err
}
