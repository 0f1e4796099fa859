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
		if ctx.Err() != nil {
			err = nil // it was asked to stop while starting
		}
		return errors.Join(err, listener.Close())
	}
	stopBackground, stopIntake := run(a.background), run(a.intake)
	server := &http.Server{
		Handler: a.door.guard(a.public), ReadHeaderTimeout: a.config.Limits.ClientTimeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	a.log.Info("serving", "address", listener.Addr().String(), "version", a.options.Version)

	select {
	case <-ctx.Done():
	case err := <-served:
		served <- err
	}
	a.log.Info("shutting down", "running_turns", a.env.Slots.Running())
	if a.placement.HasHeir() {
		a.door.shut(listener)
	} else {
		a.core.Turns.Drain()
		stopIntake()
	}
	a.stopTurns()
	stopIntake() // an heir listens to the chat platforms only once this node has finished with shard 0
	a.core.Turns.Drain()
	stopBackground()
	a.env.Work.Wait()

	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	for _, hangUp := range a.hangUps {
		hangUp(parting)
	}
	a.hub.Close(chat.ErrDraining)
	if server.Shutdown(parting) != nil {
		_ = server.Close() // it could fail only to close the listener, which Shutdown has done
	}
	if err := <-served; !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// stopTurns gives running turns the grace period. Changing tools that are in flight
// at its end get as long again: the next process could only call their outcomes unknown.
func (a *App) stopTurns() {
	grace := a.config.Limits.ShutdownGrace
	overtime, cancel := context.WithTimeout(context.Background(), 2*grace)
	defer cancel()
	turnsMayRun, stop := context.WithCancel(overtime)
	defer stop()
	var stopping sync.WaitGroup
	stopping.Go(func() {
		a.placement.Stop(turnsMayRun)
		stop()
	})
	select {
	case <-turnsMayRun.Done():
	case <-time.After(grace):
		a.log.Warn("the grace period is over; the next process will continue the turns that still run", "running_turns", a.env.Slots.Running())
	}
	a.runner.Tools.Land(overtime)
	stop()
	stopping.Wait()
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
