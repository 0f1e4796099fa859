package cluster

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/parley/parley/actors/chat"
)

// fill sets every exported field. With empty, pointers point at zero values, which differs from nil.
func fill(v reflect.Value, empty bool) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), empty)
	case reflect.Struct:
		if moment, ok := v.Addr().Interface().(*time.Time); ok && !empty {
			*moment = time.UnixMicro(1_700_000_000_000_001).UTC()
		}
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value, empty)
			}
		}
	case reflect.Slice:
		if !empty {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0), empty)
		}
	case reflect.Map:
		if v.Set(reflect.MakeMap(v.Type())); !empty {
			value := reflect.New(v.Type().Elem()).Elem()
			fill(value, empty)
			v.SetMapIndex(reflect.ValueOf("key"), value)
		}
	case reflect.String:
		if !empty {
			v.SetString("<é\x00\xff")
		}
	case reflect.Bool:
		v.SetBool(!empty)
	default: // a number, or else a kind that cannot cross a network, which panics
		if !empty {
			v.Set(reflect.ValueOf(1<<40 + 7).Convert(v.Type()))
		}
	}
}

func TestEveryFieldCrossesTheWire(t *testing.T) {
	for _, empty := range []bool{false, true} {
		var sent struct {
			Frame    frame
			Messages [2]message
		}
		for _, part := range []any{&sent.Frame, &sent.Messages[0], &sent.Messages[1]} {
			fill(reflect.ValueOf(part).Elem(), empty)
		}
		sent.Frame.Body = bodiesOf(sent.Messages[:])[0]
		f, err := frameOf(sent.Frame.encode())
		var got []message
		if err == nil {
			err = messagesOf(f.Body, func(m *message) { got = append(got, *m) })
		}
		if err != nil || !reflect.DeepEqual(*f, sent.Frame) || !reflect.DeepEqual(got, sent.Messages[:]) {
			t.Errorf("with empty=%t something changed on the way (%v); was `go generate ./actors/...` run?", empty, err)
		}
	}
}

func TestAPeerOfAnotherVersionIsUnderstood(t *testing.T) {
	older, newer := []any{nil, nil, []any{[]any{"acme"}, 7}}, []any{nil, nil, nil, []any{"acme", 8, "future"}, []any{"future"}}
	var body []byte
	for _, m := range []any{older, newer, older} {
		body, _ = msgp.AppendIntf(body, m)
	}
	update := message{Update: &chat.Update{Key: chat.Key{Tenant: "acme"}, Pos: 7}}
	var got []message
	err := messagesOf(body, func(m *message) { got = append(got, *m) })
	if want := []message{update, {Unwatch: &chat.Key{Tenant: "acme", ID: 8}}, update}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v)", got, err)
	}
}

// Fields are known by their place, so a node would misread an older one's if any had moved.
func TestFieldsAreOnlyAddedAtTheEnd(t *testing.T) {
	recorded, err := os.ReadFile("testdata/wire.txt")
	if err != nil {
		t.Fatal(err)
	}
	lines, seen := strings.Split(strings.ReplaceAll(string(recorded), "\r", ""), "\n"), map[reflect.Type]bool{}
	var check func(reflect.Type)
	check = func(of reflect.Type) {
		switch kind := of.Kind(); {
		case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
			check(of.Elem())
		case kind == reflect.Struct && of.NumField() > 0 && !seen[of] && of != reflect.TypeFor[time.Time]():
			seen[of] = true
			line := of.Name() + ":"
			for field := range of.Fields() {
				if field.IsExported() && field.Tag.Get("msg") != "-" {
					line += fmt.Sprintf(" %s %s;", field.Name, field.Type)
					check(field.Type)
				}
			}
			if !slices.Contains(lines, line) {
				t.Errorf("if this type is new, or has only gained fields at its end, record it in testdata/wire.txt:\n%s", line)
			}
		}
	}
	check(reflect.TypeFor[frame]())
	check(reflect.TypeFor[message]())
}
