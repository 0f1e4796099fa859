package postgres

import "syscall"

const immediateShutdown = syscall.SIGKILL

func unprivileged() *syscall.SysProcAttr { return nil }

func handOver(string) error { return nil }
