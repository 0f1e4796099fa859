//go:build !linux

package ws

// writeOnce takes nothing, which leaves each flush to a short-lived goroutine.
func writeOnce(uintptr, []byte) int { return 0 }
