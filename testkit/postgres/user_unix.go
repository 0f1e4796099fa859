//go:build unix

package postgres

import (
	"os"
	"syscall"
)

const (
	nobody            = 65534
	immediateShutdown = syscall.SIGQUIT
)

// unprivileged runs Postgres as nobody when the tests run as root, which it refuses to be.
func unprivileged() *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

func handOver(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(dir, nobody, nobody)
}
