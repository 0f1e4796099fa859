package auth

import (
	"net/http"
	"strings"

	"github.com/parley/parley/edges/api"
)

// OnBehalfOf is the header that names the user to impersonate.
const OnBehalfOf = "X-On-Behalf-Of"

// Bearer returns the token of the Authorization header, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// Require refuses requests without a valid token, and gives the rest their api.Caller.
func (v *Verifier) Require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		principal, _, err := v.Verify(r.Context(), Bearer(r), r.Header.Get(OnBehalfOf))
		if err != nil {
			api.Fail(w, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(api.WithCaller(r.Context(), &principal)))
	})
}
