package persistence

import "context"

// Spent sums the cost of a UTC day for one user, or for the tenant if userID is empty.
func (s *Store) Spent(ctx context.Context, tenant, userID, day string) (usd float64, err error) {
	query := s.reads.NewSelect().TableExpr("spend").ColumnExpr("coalesce(sum(cost_usd), 0.0)").Where("tenant = ? AND day = ?", tenant, day)
	err = s.within(ctx, quick, func(ctx context.Context) error { return matching(query, "user_id", userID).Scan(ctx, &usd) })
	return usd, err
}
