package connector

import (
	"io"
	"testing"

	"github.com/parley/parley/actors/chat"
)

func TestAFaultIsNotAcknowledged(t *testing.T) {
	fromAnotherNode := chat.Public(io.ErrUnexpectedEOF)
	for err, want := range map[error]bool{io.ErrUnexpectedEOF: false, fromAnotherNode: false, chat.ErrUnavailable: false, chat.ErrInvalid: true, chat.ErrLimit: true} {
		if refusal(err) != want {
			t.Errorf("%v: want refusal to be %t", err, want)
		}
	}
}
