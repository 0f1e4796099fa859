// Package etcd runs a real etcd for tests.
package etcd

import (
	"context"
	"net/http"
	"os/exec"
	"testing"

	"github.com/parley/parley/testkit"
)

// Server is one etcd on loopback.
type Server struct {
	URL string

	t       testing.TB
	args    []string
	process *exec.Cmd
}

// New starts an etcd on two free addresses, until the test ends. It skips the test if etcd is missing.
// The flags override the usual ones.
func New(t testing.TB, clients, peers string, flags ...string) *Server {
	t.Helper()
	s := &Server{t: t, URL: "http://" + clients}
	s.args = []string{
		testkit.Need(t, "etcd"), "--data-dir", t.TempDir(), "--heartbeat-interval", "20", "--election-timeout", "200",
		"--listen-client-urls", s.URL, "--advertise-client-urls", s.URL, "--listen-peer-urls", "http://" + peers,
		"--initial-advertise-peer-urls", "http://" + peers, "--initial-cluster", "default=http://" + peers,
	}
	s.args = append(s.args, flags...)
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// Start starts the server again after Kill, and waits until it answers.
func (s *Server) Start() {
	s.t.Helper()
	s.process = exec.CommandContext(context.Background(), s.args[0], s.args[1:]...)
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	client := http.Client{Timeout: testkit.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	testkit.Eventually(s.t, "etcd answers", func() bool {
		response, err := client.Get(s.URL + "/health")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// Kill is kill -9, and waits.
func (s *Server) Kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	s.process = nil
}
