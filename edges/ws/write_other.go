//go:build !unix

package ws

// writeOnce takes nothing where a write may block, which leaves every flush to a goroutine.
func writeOnce(uintptr, []byte) int { return 0 }
