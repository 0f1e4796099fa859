package app

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
)

const (
	maxHeaderBytes = 64 << 10
	// lastWords is how long clients and the trace collector get once the turns have stopped.
	lastWords = 3 * time.Second
)

// Serve runs the node until ctx is done, then drains and closes it.
func (a *App) Serve(ctx context.Context, listener net.Listener) error {
	defer a.close()
	if err := a.placement.Start(ctx); err != nil {
		return errors.Join(err, listener.Close())
	}
	stopBackground, stopIntake := run(a.background), run(a.intake)
	server := &http.Server{
		Handler: a.public, ReadHeaderTimeout: a.config.Limits.ClientTimeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	a.log.Info("serving", "address", listener.Addr().String(), "version", a.options.Version)

	var err error
	select {
	case <-ctx.Done():
	case err = <-served:
		served <- err
	}
	a.log.Info("shutting down", "running_turns", a.env.Slots.Running())
	a.core.Turns.Drain()
	stopIntake()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), a.config.Limits.ShutdownGrace)
	defer cancel()
	a.placement.Stop(grace)
	stopBackground()
	a.env.Work.Wait()

	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	for _, hangUp := range a.hangUps {
		hangUp(parting)
	}
	a.hub.Close(chat.ErrDraining)
	if server.Shutdown(parting) != nil {
		err = errors.Join(err, server.Close())
	}
	<-served
	return err
}

// run starts the loops, and returns what stops them and waits.
func run(loops []func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}
