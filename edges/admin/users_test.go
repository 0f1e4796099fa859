package admin_test

import (
	"testing"

	. "github.com/parley/parley/testkit"
)

func TestAnIdentityThatChangedHandsSurvivesARestart(t *testing.T) {
	t.Parallel()
	const users = "/api/admin/users/"
	w, slack := NewWorld(t, "users: {ada: {identities: {slack: U1}}}"), JSON{"identities": JSON{"slack": "U1"}}
	s := w.Start()
	s.Admin().Do("PUT", users+"ada", JSON{}).Want(200)
	s.Admin().Do("PUT", users+"bob", slack).Want(200)
	s.Admin().Do("PUT", users+"ada", JSON{"name": "Ada L."}).Want(200) // her record now comes after his
	s.Stop()
	Contains(t, "the refusal", w.Start().Admin().Do("PUT", users+"eve", slack).Want(409).Message, `belongs to "bob"`)
}
