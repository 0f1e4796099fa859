package feishu

import (
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of the long connection's Frame message.
const (
	fieldSeq protowire.Number = iota + 1
	fieldLog
	fieldService
	fieldMethod
	fieldHeader
	fieldPayload protowire.Number = 8
)

// frame is one message of the long connection.
type frame struct {
	headers map[string]string
	payload []byte
	// rest is the other fields as they came, which a reply must repeat.
	rest []byte
}

func ping(service uint64) *frame {
	f := &frame{headers: map[string]string{"type": "ping"}}
	for number := fieldSeq; number <= fieldMethod; number++ { // all four are required
		value := uint64(0)
		if number == fieldService {
			value = service
		}
		f.rest = protowire.AppendVarint(protowire.AppendTag(f.rest, number, protowire.VarintType), value)
	}
	return f
}

// number is 0 for a header that is missing.
func (f *frame) number(header string) int {
	n, _ := strconv.Atoi(f.headers[header])
	return n
}

func (f *frame) encode() []byte {
	field := func(to []byte, number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), value)
	}
	encoded := slices.Clone(f.rest)
	for _, key := range slices.Sorted(maps.Keys(f.headers)) {
		encoded = field(encoded, fieldHeader, field(field(nil, 1, []byte(key)), 2, []byte(f.headers[key])))
	}
	return field(encoded, fieldPayload, f.payload)
}

func decode(encoded []byte) (*frame, error) {
	f := &frame{headers: map[string]string{}}
	return f, eachField(encoded, func(number protowire.Number, whole, value []byte) error {
		switch number {
		case fieldPayload:
			f.payload = value
		case fieldHeader:
			pair := map[protowire.Number]string{}
			defer func() { f.headers[pair[1]] = pair[2] }()
			return eachField(value, func(number protowire.Number, _, value []byte) error {
				pair[number] = string(value)
				return nil
			})
		default:
			f.rest = append(f.rest, whole...)
		}
		return nil
	})
}

// eachField visits a message's fields. The value is set for one that holds bytes.
func eachField(message []byte, visit func(number protowire.Number, whole, value []byte) error) error {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		var value []byte
		if kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			value, _ = protowire.ConsumeBytes(message[tag:])
		}
		if err := visit(number, message[:size], value); err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}
