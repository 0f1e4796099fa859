package persistence

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/testkit/postgres"
)

// stall sends a statement as the start of a group, and then nothing.
func stall(t *testing.T, location, name, statement string) {
	conn := must(pgconn.Connect(t.Context(), location+"&application_name="+name))
	t.Cleanup(func() { _ = conn.Conn().Close() })
	pipeline := conn.StartPipeline(t.Context())
	pipeline.SendQueryParams(statement, nil, nil, nil, nil)
	pipeline.SendFlushRequest()
	same(t, "flush", pipeline.Flush(), nil)
	same(t, "the statement's error", must(pipeline.GetResults()).(*pgconn.ResultReader).Read().Err, nil)
}

func TestANodeThatStallsInACommitBlocksNoOther(t *testing.T) {
	t.Parallel()
	location := postgres.Database(t)
	s := openAt(t, location, true)
	spend := func(id int64) []error {
		change := firstTurn(id, "hello")
		change.Spend = []chat.Spend{{Tenant: "acme", UserID: "service", ModelCalls: 1}}
		return commitTogether(s, change)
	}
	must(s.Claim(t.Context(), []int{7}))
	same(t, "the first commit", spend(1), []error{nil})

	stall(t, location, "parley%20frozen", "SELECT 1 FROM shards FOR SHARE")
	same(t, "the epochs of the take-over", must(s.Claim(t.Context(), []int{7})), map[int]int64{7: 2})

	stall(t, location, "parley%20frozen", "UPDATE spend SET model_calls = 100")
	same(t, "a commit to the same row", spend(2), []error{nil})
	var calls int
	same(t, "read", s.reads.NewRaw("SELECT model_calls FROM spend").Scan(t.Context(), &calls), nil)
	same(t, "the calls counted", calls, 2)
}

func TestAnotherProgramsSessionIsLeftAlone(t *testing.T) {
	t.Parallel()
	location := postgres.Database(t)
	s := openAt(t, location, true)
	must(s.Claim(t.Context(), []int{7}))
	stall(t, location, "psql", "SELECT 1 FROM shards FOR SHARE")
	_, err := s.Claim(t.Context(), []int{7})
	same(t, "the take-over waited in vain", err != nil, true)
}
