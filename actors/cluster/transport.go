package cluster

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	inboxName = "parley"
	// window is fixed, which spares a ping for every frame that gRPC would send to size it.
	window = 8 << 20
)

// promptRedial replaces gRPC's back-off, which grows to two minutes.
var promptRedial = grpc.WithConnectParams(grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.5, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
	MinConnectTimeout: silence,
})

// transport sends bytes to other nodes, in order and over mutual TLS. It may lose any of them, and says nothing.
type transport struct {
	remote *remote.Remote
	system *actor.ActorSystem
}

// inbox is a process with no mailbox: each peer's stream calls it, and so waits for it.
type inbox func([]byte)

func (receive inbox) SendUserMessage(_ *actor.PID, message any) {
	if frame, ok := message.(*wrapperspb.BytesValue); ok {
		receive(frame.Value)
	}
}

func (inbox) SendSystemMessage(*actor.PID, any) {}

func (inbox) Stop(*actor.PID) {}

func listen(address, advertise string, mutual *tls.Config, receive inbox) (t *transport, err error) {
	_, portName, _ := net.SplitHostPort(address)
	port, err := strconv.Atoi(portName)
	if err != nil {
		return nil, err
	}
	config := remote.Configure(strings.TrimSuffix(address, ":"+portName), port,
		remote.WithAdvertisedHost(advertise), remote.WithEndpointWriterQueueSize(64), remote.WithEndpointWriterBatchSize(8),
		remote.WithDialOptions(
			grpc.WithTransportCredentials(credentials.NewTLS(mutual)), grpc.WithNoProxy(), grpc.WithDisableServiceConfig(), promptRedial,
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: silence}),
			grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		),
		remote.WithServerOptions(
			grpc.Creds(credentials.NewTLS(mutual)), grpc.MaxRecvMsgSize(math.MaxInt32), grpc.ConnectionTimeout(10*time.Second),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: 10 * time.Second, Timeout: silence}),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
			grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
			// remote's two diagnostic calls panic.
			grpc.UnaryInterceptor(func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
				return nil, status.Error(codes.Unimplemented, "not served")
			}),
		))
	config.MaxRetryCount = 1 // more would leak a connection each; the next frame dials again
	// The links log what matters, once. A system of its own keeps the conversations out of the peers' reach.
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	system.ProcessRegistry.Add(receive, inboxName)
	t = &transport{remote: remote.NewRemote(system, config), system: system}
	defer func() {
		if reason := recover(); reason != nil { // as it does when the port is taken
			t, err = nil, fmt.Errorf("cluster.listen: %v", reason)
		}
	}()
	t.remote.Start()
	return t, nil
}

func (t *transport) send(address string, frame []byte) {
	t.remote.SendMessage(actor.NewPID(address, inboxName), nil, wrapperspb.Bytes(frame), nil, 0)
}

func (t *transport) close() {
	t.remote.Shutdown(false) // the graceful way races, and waits for peers to hang up
	t.system.Shutdown()
}
