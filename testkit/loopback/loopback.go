// Package loopback finds addresses for the servers that tests start.
package loopback

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// The system never hands these ports out by itself, so nothing takes one before its server starts, or while it is down.
const firstPort, ports = 10_000, 22_000

var (
	start = rand.Int64N(ports) // test processes that run side by side begin far apart
	taken atomic.Int64
)

// Free returns an address that nothing listens on, and that it has not returned before.
func Free() (address string, err error) {
	for range 100 {
		address = "127.0.0.1:" + strconv.FormatInt(firstPort+(start+taken.Add(1))%ports, 10)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
