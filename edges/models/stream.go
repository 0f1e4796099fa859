package models

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
)

const (
	// A read that returns less than this has very likely emptied the socket.
	shortRead = 2 << 10
	// A stream trades its large buffer for a small one after this many short reads.
	slowAfter = 4
	maxLine   = 16 << 20
)

var (
	errCut      = errors.New("the connection broke")
	errLongLine = errors.New("an event is too long")
)

// Gathered is the text of one read. It goes out as one piece.
type Gathered struct {
	Text, Thinking []byte
}

// take returns the text so far. Until the last piece it keeps a character that the next event may complete.
func (g *Gathered) take(last bool) chat.Piece {
	take := func(text *[]byte) string {
		whole := len(*text)
		if !last {
			whole = wholeCharacters(*text)
		}
		taken := Valid((*text)[:whole])
		*text = append((*text)[:0], (*text)[whole:]...)
		return taken
	}
	return chat.Piece{Text: take(&g.Text), Thinking: take(&g.Thinking)}
}

type buffers struct {
	read [16 << 10]byte
	text [1 << 10]byte
}

var pool = sync.Pool{New: func() any { return new(buffers) }}

// ReadStream passes each data line of a server-sent event stream to the decoder, until that reports the end or the stream has no more.
func ReadStream(body io.ReadCloser, decoder Decoder, emit func(chat.Piece)) error {
	pooled := pool.Get().(*buffers)
	release := func() {
		if pooled != nil {
			pool.Put(pooled)
			pooled = nil
		}
	}
	defer release()
	pending, gathered, shortReads := pooled.read[:0], &Gathered{Text: pooled.text[:0]}, 0
	for {
		if len(pending) > maxLine {
			return errLongLine
		}
		if len(pending) == cap(pending) {
			pending = append(pending, 0)[:len(pending)]
		}
		n, readErr := body.Read(pending[len(pending):cap(pending)])
		all, eof := pending[:len(pending)+n], errors.Is(readErr, io.EOF)
		whole := 0
		if last := bytes.LastIndexByte(all[len(pending):], '\n'); eof {
			whole = len(all)
		} else if last >= 0 {
			whole = len(pending) + last + 1
		}
		end, err := decodeLines(all[:whole], decoder, gathered)
		over := end || err != nil || readErr != nil
		piece := gathered.take(over)
		piece.Drained = !over && n < shortRead
		emit(piece)
		switch {
		case end && readErr == nil:
			drain(body)
			return err
		case err != nil || end || eof:
			return err
		case readErr != nil:
			return fmt.Errorf("%w: %w", errCut, readErr)
		case whole > 0:
			all = all[:copy(all, all[whole:])]
		}
		if pending = all; piece.Drained {
			if shortReads++; shortReads == slowAfter {
				pending, gathered.Text = append(make([]byte, 0, 2*shortRead), pending...), bytes.Clone(gathered.Text)
				release()
			}
		}
	}
}

// readWhole reads the reply of a server that does not stream, or says that it does not.
func readWhole(body io.ReadCloser, decoder Decoder, emit func(chat.Piece)) error {
	text, err := io.ReadAll(io.LimitReader(body, maxLine))
	if err != nil {
		return err
	}
	var gathered Gathered
	if text = bytes.TrimSpace(text); bytes.HasPrefix(text, []byte("{")) {
		_, err = decoder.Decode(text, &gathered)
	} else {
		_, err = decodeLines(text, decoder, &gathered)
	}
	emit(gathered.take(true))
	return err
}

// drain reads to the end of the response, without which its connection is not used again.
func drain(body io.ReadCloser) {
	impatient := time.AfterFunc(50*time.Millisecond, func() { _ = body.Close() })
	defer impatient.Stop()
	_, _ = io.Copy(io.Discard, body)
}

func decodeLines(lines []byte, decoder Decoder, into *Gathered) (end bool, err error) {
	for line := range bytes.Lines(lines) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			if data = bytes.TrimSpace(data); len(data) > 0 {
				end, err = decoder.Decode(data, into)
			}
		} else if data, ok := bytes.CutPrefix(line, []byte("error:")); ok { // llama.cpp
			err = Reported(bytes.TrimSpace(data))
		}
		if end || err != nil {
			break
		}
	}
	return end, err
}
