package persistence

import (
	"fmt"
	"strings"
)

// A statement is one kind of write in a batch. A batch runs them in the order of their declaration.
type statement struct {
	order   int
	rowSQL  string // for one row
	bulkSQL string // on Postgres, for arrays of rows
	types   []string
}

var statements []*statement

func declare(rowSQL string) *statement {
	s := &statement{order: len(statements), rowSQL: rowSQL}
	statements = append(statements, s)
	return s
}

// insert declares an insert into columns given as "name type, …", with an optional ON CONFLICT clause.
func insert(table, columns, conflict string) *statement {
	var names, types, arrays []string
	for i, column := range strings.Split(columns, ", ") {
		name, kind, _ := strings.Cut(column, " ")
		names, types, arrays = append(names, name), append(types, kind), append(arrays, fmt.Sprintf("$%d::%s[]", i+1, kind))
	}
	into := "INSERT INTO " + table + " (" + strings.Join(names, ", ") + ") "
	s := declare(into + "VALUES (?" + strings.Repeat(", ?", len(names)-1) + ") " + conflict)
	s.bulkSQL, s.types = into+"SELECT * FROM unnest("+strings.Join(arrays, ", ")+") "+conflict, types
	return s
}

var (
	putConversation = insert("conversations", "ref bigint, tenant text, id bigint, type text, body bytea",
		"ON CONFLICT (ref) DO UPDATE SET body = excluded.body")
	putHead = insert("heads", "ref bigint, pos bigint, seq bigint, at bigint",
		"ON CONFLICT (ref) DO UPDATE SET pos = excluded.pos, seq = excluded.seq, at = excluded.at")
	addMember = insert("members", "ref bigint, user_id text, tenant text, read_seq bigint", "ON CONFLICT DO NOTHING")
	addEntry  = insert("entries", "ref bigint, pos bigint, seq bigint, run_id text, author text, dedup_key bytea, text bytea, body bytea", "")
	putRun    = insert("runs", "id text, tenant text, ref bigint, conversation_id bigint, shard bigint, source text, agent text, user_id text, "+
		"created_at bigint, status text, completed_at bigint, metadata bytea, body bytea",
		"ON CONFLICT (id) DO UPDATE SET status = excluded.status, completed_at = excluded.completed_at, body = excluded.body")
	putApproval = insert("approvals", "id text, tenant text, ref bigint, conversation_id bigint, shard bigint, requester text, approvers text, "+
		"expires_at bigint, state text, body bytea", "ON CONFLICT (id) DO UPDATE SET state = excluded.state, body = excluded.body")
	addAlias    = insert("aliases", "tenant text, name bytea, conversation_id bigint", "ON CONFLICT DO NOTHING")
	addToLedger = insert("ledger", "call_id text, at bigint", "")
	addAudit    = insert("audit", "tenant text, run_id text, action text, source text, user_id text, at bigint, body bytea", "")
	addParcel   = insert("outbox", "id text, destination text, shard bigint, created_at bigint, due_at bigint, attempts bigint, body bytea, lane text", "")
	addSpend    = insert("spend", "tenant text, day text, user_id text, agent_code text, model text, model_calls bigint, "+
		"input_tokens bigint, output_tokens bigint, cache_read_tokens bigint, cache_write_tokens bigint, cost_usd float8",
		`ON CONFLICT (tenant, day, user_id, agent_code, model) DO UPDATE SET model_calls = spend.model_calls + excluded.model_calls,
		input_tokens = spend.input_tokens + excluded.input_tokens, output_tokens = spend.output_tokens + excluded.output_tokens,
		cache_read_tokens = spend.cache_read_tokens + excluded.cache_read_tokens,
		cache_write_tokens = spend.cache_write_tokens + excluded.cache_write_tokens,
		cost_usd = coalesce(spend.cost_usd + excluded.cost_usd, spend.cost_usd, excluded.cost_usd)`)
	addStats = insert("stats", "tenant text, slot bigint, agent text, source text, writer bigint, cost_usd float8, "+eachCounter("# bigint"),
		"ON CONFLICT (tenant, slot, agent, source, writer) DO UPDATE SET "+eachCounter("# = stats.# + excluded.#")+
			", cost_usd = coalesce(stats.cost_usd + excluded.cost_usd, stats.cost_usd, excluded.cost_usd)")

	markRead     = declare("UPDATE members SET read_seq = $1 WHERE ref = $2 AND user_id = $3 AND read_seq < $1")
	removeMember = declare("DELETE FROM members WHERE ref = $1 AND user_id = $2")
	withdraw     = declare("UPDATE entries SET seq = NULL WHERE ref = $1 AND pos = $2")
	postpone     = declare("UPDATE outbox SET attempts = $1, body = $2, due_at = $3 WHERE id = $4")
	eraseAlias   = declare("DELETE FROM aliases WHERE tenant = $1 AND conversation_id = $2")
	erase        = []*statement{
		declare("DELETE FROM entries WHERE ref = $1"),
		declare("DELETE FROM approvals WHERE ref = $1"),
		declare("UPDATE runs SET metadata = NULL WHERE ref = $1"),
	}
	probe = declare("UPDATE counters SET value = value + 1 WHERE name = 'probe'")
)
