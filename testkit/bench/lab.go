package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/parley/parley/edges/auth"
	"github.com/parley/parley/testkit/loopback"
	"github.com/parley/parley/testkit/postgres"
)

const (
	secret     = "bench-only-not-a-real-secret-0123456789"
	centrifugo = "github.com/centrifugal/centrifugo/v6@v6.9.1"
	// defaults is Parley as it is compared: every other setting is at its default.
	defaults = `
auth: {secret: ` + secret + `}
models:
  mock: {provider: openai, base_url: "${MODEL_URL}", api_key: unused, model: mock}
agents:
  bench: {instructions: You are a helpful assistant., history_messages: 20}
`
)

func user(n int) string { return fmt.Sprint("user-", n) }

func bearerFor(subject string, permissions ...string) string {
	claims := auth.Claims{Permissions: permissions}
	claims.Subject = subject
	token, _ := auth.Sign(secret, claims, time.Hour) // HMAC cannot fail
	return token
}

// lab is what the rounds share.
type lab struct {
	dir, bin string
	model    *server
	postgres *postgres.Server
}

type server struct {
	processes
	name, url string
	startup   time.Duration
	stop      func()
}

func openLab() (l *lab, err error) {
	l = &lab{}
	if l.dir, err = os.MkdirTemp("", "parley-bench"); err != nil {
		return l, err
	}
	if l.bin, err = filepath.Abs("bin"); err != nil {
		return l, err
	}
	if *onPostgres {
		if l.postgres, err = postgres.New(); err != nil {
			return l, err
		}
	}
	self, err := os.Executable()
	if err == nil {
		err = l.goTool(".", "build", "-o", l.bin+"/parley-bench", "./cmd/parley")
	}
	if err == nil {
		l.model, err = l.start("model", nil, self, "model", "127.0.0.1:$PORT")
	}
	return l, err
}

func (l *lab) close() {
	if l.model != nil {
		l.model.stop()
	}
	if l.postgres != nil {
		l.postgres.Close()
	}
	_ = os.RemoveAll(l.dir)
}

func (l *lab) goTool(dir string, args ...string) error {
	command := exec.Command("go", args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), "GOBIN="+l.bin), os.Stderr
	return command.Run()
}

// A launcher starts a fresh server.
type launcher func() (*server, error)

func (l *lab) measure(launch launcher, load workload) (figures, error) {
	s, err := launch()
	if err != nil {
		return nil, err
	}
	defer s.stop()
	time.Sleep(500 * time.Millisecond)
	measured, err := load(s)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return measured, nil
}

// parley runs the config, or the defaults if it is empty, on an empty database.
func (l *lab) parley(config string, env ...string) launcher {
	return func() (*server, error) {
		database, err := l.newDatabase()
		if err != nil {
			return nil, err
		}
		return l.parleyOn(database, config, env...)
	}
}

func (l *lab) newDatabase() (string, error) {
	if l.postgres != nil {
		return l.postgres.NewDatabase()
	}
	dir, err := os.MkdirTemp(l.dir, "data")
	return filepath.Join(dir, "parley.db"), err
}

func (l *lab) parleyOn(database, config string, env ...string) (*server, error) {
	if config == "" {
		config = defaults
	}
	path := filepath.Join(l.dir, "parley.yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return nil, err
	}
	s, err := l.start("parley", env, l.bin+"/parley-bench", "serve", "--config", path, "--listen", "127.0.0.1:$PORT", "--database", database)
	if err == nil && l.postgres != nil {
		s.processes = append(s.processes, l.postgres.PID())
	}
	return s, err
}

func (l *lab) peer(name string) launcher {
	return func() (*server, error) {
		program, source := filepath.Join(l.bin, name), filepath.Join("testkit", "bench", "peers", name)
		build, args := []string{"build", "-o", program, "."}, []string{program}
		if name == "centrifugo" {
			build, args = []string{"install", centrifugo}, []string{program, "--config", source + "/config.json", "--http_server.port", "$PORT"}
		}
		if _, missing := os.Stat(program); missing != nil {
			if err := l.goTool(source, build...); err != nil {
				return nil, err
			}
		}
		return l.start(name, nil, args...)
	}
}

// start runs a program on a free port, which stands in its arguments and environment as PORT, and waits until it answers.
func (l *lab) start(name string, env []string, args ...string) (*server, error) {
	address, err := loopback.Free()
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(address)
	command := exec.Command(args[0])
	for _, arg := range args[1:] {
		command.Args = append(command.Args, strings.ReplaceAll(arg, "$PORT", port))
	}
	if command.Env = append(append(os.Environ(), env...), "PORT="+port); l.model != nil {
		command.Env = append(command.Env, "MODEL_URL="+l.model.url+"/v1")
	}
	var log bytes.Buffer
	command.Stdout, command.Stderr = &log, &log
	began := time.Now()
	if err := command.Start(); err != nil {
		return nil, err
	}
	s := &server{name: name, url: "http://" + address, processes: processes{command.Process.Pid}, stop: func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}}
	for ; time.Since(began) < time.Minute; time.Sleep(5 * time.Millisecond) {
		if response, err := client.Get(s.url + "/healthz"); err == nil { // any answer will do
			s.startup = time.Since(began)
			return s, response.Body.Close()
		}
	}
	s.stop()
	return nil, fmt.Errorf("%s did not start: %s", name, &log)
}
