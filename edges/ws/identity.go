package ws

import (
	"net/http"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/directory"
	"github.com/parley/parley/edges/auth"
)

var errExpired = chat.ErrUnauthorized.Withf("the token has expired")

// identity is who opened a socket. A socket outlasts changes to the directory, so it is checked again and again.
type identity struct {
	user    chat.Principal
	caller  *chat.Principal // set if user is impersonated
	expires time.Time
}

func (e *Edge) authenticate(r *http.Request) (who identity, err error) {
	who.user, who.expires, err = e.verifier.Verify(r.Context(), token(r), r.Header.Get(auth.OnBehalfOf))
	if err == nil && who.user.Via != "" {
		who.caller = &chat.Principal{}
		*who.caller, _, err = e.verifier.Verify(r.Context(), token(r), "")
	}
	return who, err
}

// current returns the user with the rights that they have now.
func (who *identity) current(users *directory.Directory, now time.Time) (chat.Principal, error) {
	if !now.Before(who.expires) {
		return chat.Principal{}, errExpired
	}
	if who.caller == nil {
		return users.Admit(who.user)
	}
	caller, err := users.Admit(*who.caller)
	if err != nil {
		return chat.Principal{}, err
	}
	return users.Impersonate(&caller, who.user.ID)
}
