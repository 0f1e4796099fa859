//go:build !linux

package app

import (
	"errors"
	"net"
)

func refuseNew(net.Listener) error { return errors.ErrUnsupported }
