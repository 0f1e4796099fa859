// Package postgres runs a real Postgres for tests, from its installed binaries.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/parley/parley/testkit/loopback"
)

// Server is one Postgres on loopback.
type Server struct {
	bin, dir  string
	address   string
	process   *exec.Cmd
	databases atomic.Int64
}

// Binaries returns the folder of initdb, postgres and pg_dump, or "".
func Binaries() string {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian keeps them off the PATH
	if path, err := exec.LookPath("initdb"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			return filepath.Dir(path)
		}
	}
	if len(found) == 0 {
		return ""
	}
	return filepath.Dir(slices.Max(found))
}

// New creates a cluster in a temporary folder and starts it.
func New() (*Server, error) {
	dir, err := os.MkdirTemp("", "parley-postgres")
	if err != nil {
		return nil, err
	}
	s := &Server{bin: Binaries(), dir: dir}
	s.address, err = loopback.Free()
	if err := errors.Join(err, handOver(dir)); err != nil {
		return nil, err
	}
	if out, err := s.command("initdb", "--no-sync", "--auth=trust", "--username=parley", "--encoding=UTF8", "--no-locale").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return s, s.Start()
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), filepath.Join(s.bin, program), append([]string{"-D", s.dir}, args...)...)
	command.Dir, command.SysProcAttr = s.dir, unprivileged()
	return command
}

// Start starts the server after Crash, and waits until it answers.
func (s *Server) Start() error {
	host, port, _ := net.SplitHostPort(s.address)
	s.process = s.command("postgres", "-p", port, "-h", host, "-k", "", "-c", "max_connections=400")
	err := s.process.Start()
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = s.exec("SELECT 1"); err == nil {
			break
		}
	}
	return err
}

// Crash stops the server without a checkpoint, as a power cut would.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(immediateShutdown) // it may be dead already
		_ = s.process.Wait()
		s.process = nil
	}
}

// Close stops the server and removes its files.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.dir)
}

// PID is the postmaster's.
func (s *Server) PID() int { return s.process.Process.Pid }

// NewDatabase returns the URL of an empty database.
func (s *Server) NewDatabase() (string, error) {
	name := "test" + strconv.FormatInt(s.databases.Add(1), 10)
	return s.url(name), s.exec("CREATE DATABASE " + name)
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://parley@%s/%s?sslmode=disable", s.address, database)
}

func (s *Server) exec(query string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, query)
	return errors.Join(err, conn.Close(ctx))
}

var shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Database returns an empty database on a server that the package's tests share, or skips the test.
// The package's TestMain must call CloseShared.
func Database(t testing.TB) string {
	t.Helper()
	SkipIfMissing(t)
	shared.once.Do(func() { shared.server, shared.err = New() })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	url, err := shared.server.NewDatabase()
	if err != nil {
		t.Fatal(err)
	}
	return url
}

// SkipIfMissing skips the test unless Postgres is installed.
func SkipIfMissing(t testing.TB) {
	t.Helper()
	if Binaries() == "" {
		t.Skip("needs Postgres")
	}
}

// CloseShared stops the shared server, if a test started it.
func CloseShared() {
	if shared.server != nil {
		shared.server.Close()
	}
}
