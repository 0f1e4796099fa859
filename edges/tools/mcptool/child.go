package mcptool

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	// exitGrace is how long a program gets after its input closes, and again after SIGTERM.
	exitGrace   = time.Second
	keptStderr  = 16 << 10
	shownStderr = 600
)

// inherited is all that a child gets of Parley's environment: what programs need to start, on Unix and on Windows.
var inherited = []string{
	"PATH", "HOME", "TMPDIR", "LANG",
	"SYSTEMROOT", "PATHEXT", "COMSPEC", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP",
}

// A child is a server's process. It reads as the messages that the process prints, and writes to its input.
type child struct {
	spec          Spec
	redact        func(string) string
	cmd           *exec.Cmd
	stdin, stdout *os.File
	lines         *bufio.Scanner
	unread        []byte
	stderr        tail
	exited        chan struct{}
}

func startChild(spec Spec, redact func(string) string) (*child, error) {
	c := &child{spec: spec, redact: redact, cmd: exec.Command(spec.Command[0], spec.Command[1:]...), exited: make(chan struct{})}
	c.cmd.Env = []string{} // nil would inherit everything
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			c.cmd.Env = append(c.cmd.Env, name+"="+value)
		}
	}
	for name, value := range spec.Env {
		c.cmd.Env = append(c.cmd.Env, name+"="+value)
	}
	// Not exec's pipes: Wait would close them before the last message is read.
	input, stdin, inputErr := os.Pipe()
	stdout, output, outputErr := os.Pipe()
	defer input.Close()
	defer output.Close()
	c.stdin, c.stdout, c.lines = stdin, stdout, bufio.NewScanner(stdout)
	c.lines.Buffer(nil, spec.MessageBytes)
	c.cmd.Dir, c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = spec.Dir, input, output, &c.stderr, exitGrace/4
	var killRest func()
	err := errors.Join(inputErr, outputErr)
	if err == nil {
		killRest, err = startGroup(c.cmd)
	}
	if err != nil {
		_, _ = stdin.Close(), stdout.Close()
		return nil, err
	}
	go func() {
		_ = c.cmd.Wait() // ProcessState has the result
		killRest()
		close(c.exited)
	}()
	return c, nil
}

func (c *child) connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := (&mcp.IOTransport{Reader: io.NopCloser(c), Writer: c, MaxLineLength: -1}).Connect(ctx) // Read bounds the lines
	return childConn{conn, c}, err
}

// Read skips the banners and log lines that many servers print among their messages.
func (c *child) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		if !c.lines.Scan() {
			if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
				return 0, fmt.Errorf("it sent a message of more than %d bytes", c.spec.MessageBytes)
			}
			return 0, io.EOF
		}
		if line := strings.TrimSpace(c.lines.Text()); gjson.Get(line, "jsonrpc").Exists() && gjson.Valid(line) {
			c.unread = []byte(line + "\n")
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *child) Write(p []byte) (int, error) {
	_ = c.stdin.SetWriteDeadline(time.Now().Add(c.spec.StartTimeout)) // a program that has stopped reading must not hold a turn
	return c.stdin.Write(p)
}

// Close ends the process in the protocol's three steps, and waits.
func (c *child) Close() error {
	defer c.stdout.Close()
	_ = c.stdin.Close()
	for _, force := range []bool{false, true} {
		select {
		case <-c.exited:
			return nil
		case <-time.After(exitGrace):
			stopGroup(c.cmd, force)
		}
	}
	<-c.exited
	return nil
}

// epitaph says how the process ended. It waits for that, so Close comes first.
func (c *child) epitaph() string {
	<-c.exited
	text := "the program ended with " + c.cmd.ProcessState.String()
	if said := c.redact(strings.TrimSpace(string(c.stderr))); said != "" {
		text += ", and its last words were: " + strings.ToValidUTF8(said[max(0, len(said)-shownStderr):], "")
	}
	return text
}

// childConn notes that a call has left.
type childConn struct {
	mcp.Connection
	child *child
}

func (c childConn) Write(ctx context.Context, message jsonrpc.Message) error {
	select {
	case <-c.child.exited:
		return io.ErrClosedPipe
	default:
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			deliveryOf(ctx).sent.Store(true)
		}
		return c.Connection.Write(ctx, message)
	}
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-keptStderr):]
	return len(p), nil
}
