package persistence

import (
	"context"
	"time"
)

// A node that freezes or is cut off halfway through sending a group keeps its locks, and no
// time-out of Postgres ends that. So a node that waits for such a session ends it.
const (
	suspectAfter = 250 * time.Millisecond
	evictStalled = `SELECT pg_terminate_backend(other.pid) FROM pg_stat_activity mine, pg_stat_activity other
		WHERE mine.application_name = ? AND other.pid = ANY (pg_blocking_pids(mine.pid))
		AND other.application_name LIKE 'parley %' AND other.wait_event_type = 'Client' AND other.state_change < now() - interval '1 s'`
)

// unblocked runs something on the connection that commits, and evicts any stalled node that stands in its way.
func (s *Store) unblocked(use func() error) error {
	if s.sharedSession == "" {
		return use()
	}
	waiting, done := context.WithCancel(context.Background())
	gaveUp := make(chan struct{})
	suspicion := time.AfterFunc(suspectAfter, func() {
		defer close(gaveUp)
		for waiting.Err() == nil {
			_ = s.exec(waiting, evictStalled, s.sharedSession) // it logs its faults
			select {
			case <-waiting.Done():
			case <-time.After(suspectAfter):
			}
		}
	})
	err := use()
	if done(); !suspicion.Stop() {
		<-gaveUp
	}
	return err
}
