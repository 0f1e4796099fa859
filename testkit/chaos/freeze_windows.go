package chaos

import "github.com/parley/parley/testkit"

// Freeze skips the test: Windows has no signal for it.
func Freeze(node *testkit.Process) (thaw func()) {
	node.Anonymous().T.Skip("needs SIGSTOP")
	return nil
}
