package testkit

import (
	"os/exec"
	"testing"
	"time"
)

// Patience is how long a test waits for something that should happen.
const Patience = 30 * time.Second

// Need returns the path of the first of the programs that is installed, or skips the test.
func Need(t testing.TB, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	t.Skipf("needs %s", programs[0])
	return ""
}

// Eventually polls for a condition that nothing signals.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(Patience)
	for tick := time.Tick(5 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// Receive waits for a signal.
func Receive[T any](t testing.TB, what string, signal <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-signal:
	case <-time.After(Patience):
		t.Fatalf("timed out waiting for %s", what)
	}
	return value
}
