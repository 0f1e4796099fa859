package models

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
)

const (
	readSize = 16 << 10
	// A read that returns less than this has very likely emptied the socket.
	shortRead = 2 << 10
	maxLine   = 16 << 20
)

// Gathered is the text of one read. It goes out as one piece.
type Gathered struct {
	Text, Thinking []byte
}

type reader struct {
	buffer [readSize]byte
	Gathered
}

var readers = sync.Pool{New: func() any { return new(reader) }}

// ReadStream passes each data line of a server-sent event stream to decode, until
// that reports the end or the stream has no more. The line is valid only during the call.
func ReadStream(body io.ReadCloser, emit func(chat.Piece), decode func(data []byte, into *Gathered) (end bool, err error)) error {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	for pending := r.buffer[:0]; ; {
		if len(pending) == cap(pending) {
			if len(pending) > maxLine {
				return errors.New("a line of the stream is too long")
			}
			pending = append(pending, 0)[:len(pending)]
		}
		n, readErr := body.Read(pending[len(pending):cap(pending)])
		all := pending[:len(pending)+n]
		whole := len(all)
		if !errors.Is(readErr, io.EOF) {
			whole = 0
			if last := bytes.LastIndexByte(all[len(pending):], '\n'); last >= 0 {
				whole = len(pending) + last + 1
			}
		}
		r.Text, r.Thinking = r.Text[:0], r.Thinking[:0]
		end, err := decodeLines(all[:whole], &r.Gathered, decode)
		over := end || err != nil || readErr != nil
		emit(chat.Piece{Text: valid(r.Text), Thinking: valid(r.Thinking), Drained: !over && n < shortRead})
		switch {
		case end && readErr == nil:
			drain(body)
			return err
		case err != nil || end || errors.Is(readErr, io.EOF):
			return err
		case readErr != nil:
			return readErr
		case whole > 0:
			pending = all[:copy(all, all[whole:])]
		default:
			pending = all
		}
	}
}

// drain reads to the end of the response, without which its connection is not used again.
func drain(body io.ReadCloser) {
	impatient := time.AfterFunc(50*time.Millisecond, func() { _ = body.Close() })
	defer impatient.Stop()
	_, _ = io.Copy(io.Discard, body)
}

func decodeLines(lines []byte, into *Gathered, decode func([]byte, *Gathered) (bool, error)) (end bool, err error) {
	for line := range bytes.Lines(lines) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			if end, err = decode(bytes.TrimSpace(data), into); end || err != nil {
				break
			}
		}
	}
	return end, err
}

func valid(text []byte) string { return strings.ToValidUTF8(string(text), "\uFFFD") }
