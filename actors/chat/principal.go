package chat

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// DefaultTenant is the tenant of a token, user or webhook that names none.
const DefaultTenant = "default"

// The built-in permissions.
const (
	PermRunAdmin    = "acp.agent_run.admin"
	PermApproval    = "acp.agent.approval"
	PermUserAdmin   = "acp.user.admin"
	PermImpersonate = "acp.user.impersonate"
)

// MaxNameBytes bounds user ids, tenants and display names.
const MaxNameBytes = 255

// Principal is who a request or a run acts as.
type Principal struct {
	Tenant  string `json:"tenant"`
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	Service bool   `json:"service,omitempty"`
	// Via is the real caller when this user is impersonated.
	Via string `json:"via,omitempty"`
	// Grants come from the token and its roles. A run keeps them until it ends.
	Grants Grants `json:"grants,omitempty"`
	// Listed are the directory's grants. They are looked up afresh, never stored.
	Listed Grants `json:"-"`
}

// Can reports whether the principal holds the permission.
func (p *Principal) Can(permission string) bool {
	return p.Grants.Cover(permission) || p.Listed.Cover(permission)
}

// Require is Can with an error that names the missing permission.
func (p *Principal) Require(permission string) error {
	if !p.Can(permission) {
		return ErrForbidden.Withf("this needs the permission %s", permission)
	}
	return nil
}

// Caller is the holder of the token.
func (p *Principal) Caller() string { return cmp.Or(p.Via, p.ID) }

// Grants are permissions in which a segment, or the whole, may be "*".
type Grants []string

// Cover reports whether one grant includes all of permission, which may itself be a grant.
func (g Grants) Cover(permission string) bool {
	return slices.ContainsFunc(g, func(grant string) bool { return covers(grant, permission) })
}

func covers(grant, permission string) bool {
	if grant == "*" {
		return true
	}
	for {
		have, grantRest, grantGoesOn := strings.Cut(grant, ".")
		want, permissionRest, permissionGoesOn := strings.Cut(permission, ".")
		if (have != "*" && have != want) || grantGoesOn != permissionGoesOn {
			return false
		}
		if !grantGoesOn {
			return true
		}
		grant, permission = grantRest, permissionRest
	}
}

// ValidGrant reports whether s is "*" or <module>.<resource>.<action>.
func ValidGrant(s string) bool {
	segments := strings.Split(s, ".")
	return s == "*" || len(segments) == 3 && !slices.ContainsFunc(segments, func(segment string) bool {
		return segment == "" || segment != "*" && strings.ContainsAny(segment, "* \t\r\n")
	})
}

// ValidName reports whether s can be a user id or a tenant. They travel in
// headers and indexed columns, so they are short and free of control characters.
func ValidName(s string) bool {
	return s != "" && len(s) <= MaxNameBytes && utf8.ValidString(s) &&
		strings.TrimSpace(s) == s && !strings.ContainsFunc(s, unicode.IsControl)
}

// User is an entry of the directory.
type User struct {
	Tenant      string            `json:"tenant"`
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	Roles       []string          `json:"roles"`
	Permissions Grants            `json:"permissions"`
	Identities  map[string]string `json:"identities"` // chat platform → the user's id there
	Disabled    bool              `json:"disabled"`
}
