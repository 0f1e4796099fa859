-- Columns exist for what queries filter on. The rest of a record is JSON in body.
-- Free text is bytes, because Postgres text cannot hold NUL. Times are Unix microseconds.

CREATE TABLE counters (name $TEXT PRIMARY KEY, value BIGINT NOT NULL) $CLUSTERED;
INSERT INTO counters VALUES ('ids', 1099511627776), ('users', 0), ('probe', 0);

-- During a planned move, finisher is the epoch of the last owner, who may still write its running turns.
CREATE TABLE shards (id BIGINT PRIMARY KEY, epoch BIGINT NOT NULL, finisher BIGINT NOT NULL) $CLUSTERED;

-- One row, written by the first node of a cluster.
CREATE TABLE cluster (one BIGINT PRIMARY KEY, id $TEXT NOT NULL, fingerprint $TEXT NOT NULL) $CLUSTERED;

CREATE TABLE conversations (
  ref BIGINT PRIMARY KEY,
  tenant $TEXT NOT NULL,
  id BIGINT NOT NULL,
  type $TEXT NOT NULL,
  body $BYTES NOT NULL
) $CLUSTERED;
CREATE UNIQUE INDEX conversations_by_id ON conversations (tenant, id);

-- The part of a conversation that every message changes.
CREATE TABLE heads (ref BIGINT PRIMARY KEY, pos BIGINT NOT NULL, seq BIGINT NOT NULL, at BIGINT NOT NULL) $CLUSTERED;

CREATE TABLE aliases (
  tenant $TEXT NOT NULL,
  name $BYTES NOT NULL,
  conversation_id BIGINT NOT NULL,
  PRIMARY KEY (tenant, name)
) $CLUSTERED;
CREATE INDEX aliases_by_conversation ON aliases (conversation_id);

CREATE TABLE members (
  ref BIGINT NOT NULL,
  user_id $TEXT NOT NULL,
  tenant $TEXT NOT NULL,
  read_seq BIGINT NOT NULL,
  PRIMARY KEY (ref, user_id)
) $CLUSTERED;
CREATE INDEX members_by_user ON members (tenant, user_id, ref);

CREATE TABLE entries (
  ref BIGINT NOT NULL,
  pos BIGINT NOT NULL,
  seq BIGINT,
  run_id $TEXT NOT NULL,
  author $TEXT NOT NULL,
  dedup_key $BYTES,
  text $BYTES,
  body $BYTES NOT NULL,
  PRIMARY KEY (ref, pos)
);
CREATE INDEX entries_by_seq ON entries (ref, seq) WHERE seq IS NOT NULL;
CREATE UNIQUE INDEX entries_dedup ON entries (ref, dedup_key) WHERE dedup_key IS NOT NULL;

CREATE TABLE runs (
  id $TEXT PRIMARY KEY,
  tenant $TEXT NOT NULL,
  ref BIGINT NOT NULL,
  conversation_id BIGINT NOT NULL,
  shard BIGINT NOT NULL,
  source $TEXT NOT NULL,
  agent $TEXT NOT NULL,
  user_id $TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  status $TEXT NOT NULL,
  completed_at BIGINT,
  metadata $BYTES,
  body $BYTES NOT NULL
);
-- The later columns let a filtered list be counted from the index alone.
CREATE INDEX runs_by_time ON runs (tenant, created_at, status, user_id, agent, source);
CREATE INDEX runs_by_conversation ON runs (ref, created_at);
CREATE INDEX runs_open ON runs (ref) WHERE completed_at IS NULL;

CREATE TABLE approvals (
  id $TEXT PRIMARY KEY,
  tenant $TEXT NOT NULL,
  ref BIGINT NOT NULL,
  conversation_id BIGINT NOT NULL,
  shard BIGINT NOT NULL,
  requester $TEXT NOT NULL,
  approvers $TEXT NOT NULL,
  expires_at BIGINT NOT NULL,
  state $TEXT NOT NULL,
  body $BYTES NOT NULL
);
CREATE INDEX approvals_by_conversation ON approvals (ref);
CREATE INDEX approvals_open ON approvals (tenant, id) WHERE state = 'pending';
CREATE INDEX approvals_by_expiry ON approvals (expires_at) WHERE state = 'pending';

-- A call that must not be repeated is dispatched only after its row here is new.
CREATE TABLE ledger (call_id $TEXT PRIMARY KEY, at BIGINT NOT NULL) $CLUSTERED;

CREATE TABLE audit (
  id $SERIAL,
  tenant $TEXT NOT NULL,
  run_id $TEXT NOT NULL,
  action $TEXT NOT NULL,
  source $TEXT NOT NULL,
  user_id $TEXT NOT NULL,
  at BIGINT NOT NULL,
  body $BYTES NOT NULL
);
CREATE INDEX audit_by_time ON audit (tenant, at, action, user_id, source);
CREATE INDEX audit_by_run ON audit (run_id);

CREATE TABLE spend (
  tenant $TEXT NOT NULL,
  day $TEXT NOT NULL,
  user_id $TEXT NOT NULL,
  agent_code $TEXT NOT NULL,
  model $TEXT NOT NULL,
  model_calls BIGINT NOT NULL,
  input_tokens BIGINT NOT NULL,
  output_tokens BIGINT NOT NULL,
  cache_read_tokens BIGINT NOT NULL,
  cache_write_tokens BIGINT NOT NULL,
  cost_usd DOUBLE PRECISION,
  PRIMARY KEY (tenant, day, user_id, agent_code, model)
) $CLUSTERED;

-- Sums over five minutes, for charts. The bands count turns by latency.
CREATE TABLE stats (
  tenant $TEXT NOT NULL,
  slot BIGINT NOT NULL,
  agent $TEXT NOT NULL,
  source $TEXT NOT NULL,
  writer BIGINT NOT NULL,
  cost_usd DOUBLE PRECISION,
  turns BIGINT NOT NULL,
  failed BIGINT NOT NULL,
  input_tokens BIGINT NOT NULL,
  output_tokens BIGINT NOT NULL,
  band0 BIGINT NOT NULL, band1 BIGINT NOT NULL, band2 BIGINT NOT NULL, band3 BIGINT NOT NULL, band4 BIGINT NOT NULL,
  band5 BIGINT NOT NULL, band6 BIGINT NOT NULL, band7 BIGINT NOT NULL, band8 BIGINT NOT NULL, band9 BIGINT NOT NULL,
  band10 BIGINT NOT NULL, band11 BIGINT NOT NULL, band12 BIGINT NOT NULL, band13 BIGINT NOT NULL, band14 BIGINT NOT NULL,
  band15 BIGINT NOT NULL, band16 BIGINT NOT NULL,
  PRIMARY KEY (tenant, slot, agent, source, writer)
) $CLUSTERED;

CREATE TABLE instructions (digest $TEXT PRIMARY KEY, text $BYTES);

CREATE TABLE users (
  tenant $TEXT NOT NULL,
  id $TEXT NOT NULL,
  version BIGINT NOT NULL,
  body $BYTES NOT NULL,
  PRIMARY KEY (tenant, id)
);
CREATE INDEX users_by_version ON users (version);

CREATE TABLE outbox (
  id $TEXT PRIMARY KEY,
  destination $TEXT NOT NULL,
  shard BIGINT NOT NULL,
  created_at BIGINT NOT NULL,
  due_at BIGINT NOT NULL,
  attempts BIGINT NOT NULL,
  body $BYTES NOT NULL,
  lane $TEXT NOT NULL DEFAULT ''
);
CREATE INDEX outbox_by_time ON outbox (destination, due_at);
CREATE INDEX outbox_by_lane ON outbox (destination, lane, id) WHERE lane <> '';

-- What a chat connector has posted, and who may change that now. It holds ids, never text.
CREATE TABLE channel_notes (
  name $TEXT PRIMARY KEY,
  holder $TEXT NOT NULL,
  held_until BIGINT NOT NULL,
  keep_until BIGINT NOT NULL,
  body $BYTES
);
CREATE INDEX channel_notes_by_age ON channel_notes (keep_until);
