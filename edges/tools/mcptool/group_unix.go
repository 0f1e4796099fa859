//go:build unix

package mcptool

import (
	"os/exec"
	"syscall"
)

// startGroup starts a program in a process group of its own, since a launcher such as npx
// is not the server but its grandparent. killRest ends what is left of the group.
func startGroup(cmd *exec.Cmd) (killRest func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	// Parley cannot clean up after its own kill -9. A shell in the group does, when its pipe from Parley closes.
	guard := exec.Command("/bin/sh", "-c", `trap "" TERM; read line; kill -s KILL 0`)
	guard.Env, guard.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true, Pgid: cmd.Process.Pid}
	if _, err := guard.StdinPipe(); err == nil {
		_ = guard.Start() // a container with no shell ends all its processes along with Parley
	}
	return func() {
		stopGroup(cmd, true)
		_ = guard.Wait()
	}, nil
}

func stopGroup(cmd *exec.Cmd, force bool) {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-cmd.Process.Pid, signal) // it may have ended already
}
