package mcptool

import "os/exec"

// Windows has no process groups to signal: a launcher's own children end when their input closes.
func startGroup(cmd *exec.Cmd) (killRest func(), err error) { return func() {}, cmd.Start() }

func stopGroup(cmd *exec.Cmd, _ bool) { _ = cmd.Process.Kill() }
