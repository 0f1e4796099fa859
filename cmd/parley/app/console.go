package app

import (
	"context"

	"github.com/parley/parley/edges/console"
)

func (a *App) wireConsole(context.Context) error {
	var signIn *console.SignIn
	if a.issuer != nil {
		signIn = &console.SignIn{Issuer: a.issuer, ClientID: a.config.Auth.OIDC.ClientID}
	}
	console.Mount(a.public, a.private, a.core, signIn)
	return nil
}
