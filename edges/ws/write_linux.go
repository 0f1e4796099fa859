package ws

import (
	"syscall"
	"unsafe"
)

// writeOnce returns how much of p the kernel takes without waiting. Since the call cannot
// block, the scheduler is not told of it, which would wake its monitor thread at each flush.
func writeOnce(fd uintptr, p []byte) int {
	n, _, failure := syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if failure != 0 {
		return 0
	}
	return int(n)
}
