package durability

import (
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/parley/parley/testkit"
)

// A limit on the size of the server's files makes its writes fail as on a full disk.
func TestASQLiteThatIsFull(t *testing.T) {
	t.Parallel()
	p := NewWorld(t).Launch("").Ready()
	var usual unix.Rlimit
	limit := func(next, previous *unix.Rlimit) {
		if err := unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, next, previous); err != nil {
			t.Fatal(err)
		}
	}
	limit(nil, &usual)
	survive(t, p.Server, func() { limit(&unix.Rlimit{Max: usual.Max}, nil) }, func() { limit(&usual, nil) })
}
