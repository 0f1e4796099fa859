package testkit

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/parley/parley/testkit/loopback"
)

var binary struct {
	once      sync.Once
	dir, path string
	err       error
}

// Binary returns the parley program: PARLEY_BINARY, which `make test` sets, or one built now.
func Binary(t testing.TB) string {
	t.Helper()
	binary.once.Do(func() {
		if binary.path = os.Getenv("PARLEY_BINARY"); binary.path != "" {
			return
		}
		if binary.dir, binary.err = os.MkdirTemp("", "parley-binary"); binary.err != nil {
			return
		}
		binary.path = filepath.Join(binary.dir, "parley")
		build := exec.CommandContext(context.Background(), "go", "build", "-o", binary.path, "github.com/parley/parley/cmd/parley")
		if out, err := build.CombinedOutput(); err != nil {
			binary.err = fmt.Errorf("%w\n%s", err, out)
		}
	})
	if binary.err != nil {
		t.Fatal(binary.err)
	}
	return binary.path
}

func removeBinary() {
	if binary.dir != "" {
		_ = os.RemoveAll(binary.dir)
	}
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := loopback.Free()
	if err != nil {
		t.Fatal("find a free port: ", err)
	}
	return address
}

// Process is a server in its own process.
type Process struct {
	*Server
	// Exited is closed when the process has ended.
	Exited chan struct{}

	command *exec.Cmd
}

// Launch runs `parley serve` on the address, or on a free one if that is empty, with extra
// environment variables. It does not wait: see Ready.
func (w *World) Launch(address string, env ...string) *Process {
	w.t.Helper()
	if address == "" {
		address = FreeAddress(w.t)
	}
	p := &Process{Server: w.newServer(address), Exited: make(chan struct{})}
	p.command = exec.CommandContext(context.Background(), Binary(w.t), "serve", "--config", w.WriteConfig(), "--listen", address)
	p.command.Env, p.command.Stdout, p.command.Stderr = append(os.Environ(), env...), p.log, p.log
	if err := p.command.Start(); err != nil {
		w.t.Fatal(err)
	}
	go func() {
		_ = p.command.Wait() // ExitCode has the result
		close(p.Exited)
	}()
	p.Stop = func() {
		p.http.CloseIdleConnections()
		p.Signal(syscall.SIGTERM)
		<-p.Exited
	}
	w.t.Cleanup(func() {
		if p.Kill(); strings.Contains(p.Log(), "DATA RACE") {
			w.t.Error("the server raced")
		}
	})
	return p
}

// Ready waits until the process can take turns.
func (p *Process) Ready() *Process {
	p.t.Helper()
	Eventually(p.t, "the server is ready", func() bool {
		select {
		case <-p.Exited:
			p.t.Fatalf("the server exited:\n%s", p.Log())
		default:
		}
		response, err := p.Anonymous().Try(http.MethodGet, "/readyz", nil)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return p
}

// Address is where the process listens.
func (p *Process) Address() string { return strings.TrimPrefix(p.URL, "http://") }

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Kill is kill -9, and waits.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.Exited
}

// ExitCode waits for the process to end.
func (p *Process) ExitCode() int {
	Receive(p.t, "the server to exit", p.Exited)
	return p.command.ProcessState.ExitCode()
}
