package fakechat

import (
	"context"
	"fmt"
	"net/http"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
)

// frame is the long connection's message, for a codec that shares nothing with Parley's and insists on required fields.
type frame struct {
	Seq     *uint64   `protobuf:"varint,1,req,name=seq"`
	Log     *uint64   `protobuf:"varint,2,req,name=log"`
	Service *int32    `protobuf:"varint,3,req,name=service"`
	Method  *int32    `protobuf:"varint,4,req,name=method"`
	Headers []*header `protobuf:"bytes,5,rep,name=headers"`
	Payload []byte    `protobuf:"bytes,8,opt,name=payload"`
}

type header struct {
	Key   *string `protobuf:"bytes,1,req,name=key"`
	Value *string `protobuf:"bytes,2,req,name=value"`
}

func (f *frame) Reset()       { *f = frame{} }
func (*frame) String() string { return "frame" }
func (*frame) ProtoMessage()  {}

const (
	controlFrame, dataFrame int32 = 0, 1
	serviceID               int32 = 7
)

func (f *feishu) writeFrame(ctx context.Context, conn *websocket.Conn, method int32, payload []byte, headers map[string]string) {
	out := &frame{Seq: new(uint64(1)), Log: new(uint64(2)), Service: new(serviceID), Method: &method, Payload: payload}
	for key, value := range headers {
		out.Headers = append(out.Headers, &header{&key, &value})
	}
	encoded, err := proto.Marshal(protoadapt.MessageV2Of(out))
	if err != nil {
		f.t.Error(err)
	}
	_ = conn.Write(ctx, websocket.MessageBinary, encoded)
}

// sendFrames sends each event in two pieces, the second first.
func (f *feishu) sendFrames(ctx context.Context, conn *websocket.Conn, id string, event any) {
	payload := encode(event)
	for i, piece := range [][]byte{payload[len(payload)/2:], payload[:len(payload)/2]} {
		f.writeFrame(ctx, conn, dataFrame, piece, map[string]string{"type": "event", "message_id": id, "sum": "2", "seq": fmt.Sprint(1 - i)})
	}
}

func (f *feishu) receiveFrame(ctx context.Context, conn *websocket.Conn, message []byte) (id string, ok bool) {
	in, headers := &frame{}, map[string]string{}
	if err := proto.Unmarshal(message, protoadapt.MessageV2Of(in)); err != nil || *in.Service != serviceID {
		f.broken(fmt.Sprint("a frame is not valid, or is for another service: ", err))
		return "", false
	}
	for _, h := range in.Headers {
		headers[*h.Key] = *h.Value
	}
	if *in.Method == controlFrame && headers["type"] == "ping" {
		f.writeFrame(ctx, conn, controlFrame, nil, map[string]string{"type": "pong"})
		return "", false
	}
	return headers["message_id"], *in.Method == dataFrame && *in.Log == 2 && gjson.GetBytes(in.Payload, "code").Int() == http.StatusOK
}
