//go:build unix

package ws

import "syscall"

// writeOnce returns how much of p the kernel takes without waiting.
func writeOnce(fd uintptr, p []byte) int {
	n, _ := syscall.Write(int(fd), p)
	return max(n, 0)
}
