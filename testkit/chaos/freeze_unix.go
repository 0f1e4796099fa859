//go:build unix

package chaos

import (
	"syscall"

	"github.com/parley/parley/testkit"
)

// Freeze stops a process where it is, as a paused virtual machine would, until thaw.
func Freeze(node *testkit.Process) (thaw func()) {
	node.Signal(syscall.SIGSTOP)
	return func() { node.Signal(syscall.SIGCONT) }
}
