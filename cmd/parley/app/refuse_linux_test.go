package app

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
)

func TestAShutDoorRefusesNewConnectionsAndKeepsThoseThatWait(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	early, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(early, "hello")
	_ = early.Close()

	new(door).shut(listener)
	if _, err := net.Dial("tcp", listener.Addr().String()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("a new connection: %v, want it refused", err)
	}
	waiting, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer waiting.Close()
	if said, err := io.ReadAll(waiting); string(said) != "hello" || err != nil {
		t.Errorf("the connection that waited said %q, %v", said, err)
	}
}
