package app

import (
	"errors"
	"math"
	"net"

	"golang.org/x/sys/unix"
)

// refuseNew makes the kernel refuse new connections. Unlike Close, it resets none that wait for Accept.
// It binds the listener to a network interface that does not exist, which needs no privilege since Linux 5.7.
func refuseNew(listener net.Listener) error {
	tcp, ok := listener.(*net.TCPListener)
	if !ok {
		return errors.ErrUnsupported
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return err
	}
	var binding error
	err = raw.Control(func(fd uintptr) {
		binding = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, math.MaxInt32)
	})
	return errors.Join(err, binding)
}
