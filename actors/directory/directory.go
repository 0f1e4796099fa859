// Package directory knows users, roles and chat identities.
//
// Every node holds the whole directory in memory and reads only what changed:
// once a second, and before every tool call.
package directory

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
)

// Record is a stored user, or the mark that a deleted one leaves.
type Record struct {
	User    chat.User
	Deleted bool
	Version int64
}

// Store keeps the users that were written through the API.
type Store interface {
	// UsersSince returns the records with a higher version, in order.
	UsersSince(ctx context.Context, version int64) ([]Record, error)
	// SaveUser stores the record if its version is the next one, and is otherwise ErrStale.
	SaveUser(ctx context.Context, record Record, audit chat.Audit) error
}

// ErrStale says that the directory has changed since it was read.
var ErrStale = errors.New("the directory's version is not the stored one")

type userKey struct{ tenant, id string }

type identityKey struct{ tenant, platform, id string }

// Directory is the configured users with the stored ones laid over them.
type Directory struct {
	store      Store
	roles      map[string]chat.Grants
	configured map[userKey]chat.User

	editing sync.Mutex // so that a node's own edits do not make each other stale

	mu         sync.RWMutex
	version    int64
	users      map[userKey]*listed
	identities map[identityKey]string
}

type listed struct {
	chat.User
	grants chat.Grants
}

// New returns a directory of the configured users. Refresh adds the stored ones.
func New(store Store, roles map[string]chat.Grants, users []chat.User) *Directory {
	d := &Directory{
		store: store, roles: roles,
		configured: map[userKey]chat.User{}, users: map[userKey]*listed{}, identities: map[identityKey]string{},
	}
	for _, user := range users {
		d.configured[userKey{user.Tenant, user.ID}] = user
		d.apply(Record{User: user})
	}
	return d
}

// Refresh reads the changes made on any node.
func (d *Directory) Refresh(ctx context.Context) error {
	records, err := d.store.UsersSince(ctx, d.latest())
	if len(records) == 0 {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, record := range records {
		if record.Version > d.version {
			d.version = record.Version
			d.apply(record)
		}
	}
	return nil
}

func (d *Directory) latest() int64 {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.version
}

// KeepFresh refreshes once a second until ctx is done.
func (d *Directory) KeepFresh(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			_ = d.Refresh(ctx) // the store logs its faults
		}
	}
}

func (d *Directory) apply(record Record) {
	user := record.User
	key := userKey{user.Tenant, user.ID}
	if old := d.users[key]; old != nil {
		for platform, id := range old.Identities {
			// Only a user's latest record is stored, so an identity's next holder may have been applied first.
			if identity := (identityKey{user.Tenant, platform, id}); d.identities[identity] == user.ID {
				delete(d.identities, identity)
			}
		}
		delete(d.users, key)
	}
	configured, inConfig := d.configured[key]
	if record.Deleted {
		if !inConfig {
			return
		}
		user = configured
	}
	user.Disabled = user.Disabled || configured.Disabled
	d.users[key] = &listed{User: user, grants: d.Expand(user.Permissions, user.Roles)}
	for platform, id := range user.Identities {
		d.identities[identityKey{user.Tenant, platform, id}] = user.ID
	}
}

// Expand returns the permissions with those of the roles. Unknown roles grant nothing.
func (d *Directory) Expand(permissions chat.Grants, roles []string) chat.Grants {
	grants := slices.Clip(permissions)
	for _, role := range roles {
		grants = append(grants, d.roles[role]...)
	}
	return grants
}

func (d *Directory) find(tenant, id string) *listed {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.users[userKey{tenant, id}]
}

// Admit adds the directory's present grants to p, and refuses a user, or a caller, who is disabled.
func (d *Directory) Admit(p chat.Principal) (chat.Principal, error) {
	p.Listed = nil
	if caller := d.find(p.Tenant, p.Via); caller != nil && caller.Disabled {
		return p, chat.ErrForbidden.Withf("the user %q is disabled", p.Via)
	}
	user := d.find(p.Tenant, p.ID)
	if user == nil {
		return p, nil
	}
	if user.Disabled {
		return p, chat.ErrForbidden.Withf("the user %q is disabled", p.ID)
	}
	p.Listed = user.grants
	if p.Name == "" {
		p.Name = user.Name
	}
	return p, nil
}

// Principal returns a directory user with no grants but the directory's.
func (d *Directory) Principal(tenant, id string) (chat.Principal, error) {
	if d.find(tenant, id) == nil {
		return chat.Principal{}, chat.ErrForbidden.Withf("the user %.100q is not in the directory", id)
	}
	return d.Admit(chat.Principal{Tenant: tenant, ID: id})
}

// Impersonate returns a directory user of the caller's tenant, with none of the caller's grants.
func (d *Directory) Impersonate(caller *chat.Principal, id string) (chat.Principal, error) {
	if err := caller.Require(chat.PermImpersonate); err != nil {
		return chat.Principal{}, err
	}
	user, err := d.Principal(caller.Tenant, id)
	user.Via = caller.Caller()
	return user, err
}

// Linked returns the id of the user with a chat platform's identity.
func (d *Directory) Linked(tenant, platform, identity string) (userID string, ok bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	userID, ok = d.identities[identityKey{tenant, platform, identity}]
	return userID, ok
}

// User returns one entry.
func (d *Directory) User(tenant, id string) (chat.User, error) {
	if user := d.find(tenant, id); user != nil {
		return user.User, nil
	}
	return chat.User{}, chat.ErrNotFound.Withf("the user %.100q is not in the directory", id)
}

// Users returns a tenant's entries by id.
func (d *Directory) Users(tenant string) []chat.User {
	d.mu.RLock()
	defer d.mu.RUnlock()
	users := []chat.User{}
	for user := range maps.Values(d.users) {
		if user.Tenant == tenant {
			users = append(users, user.User)
		}
	}
	slices.SortFunc(users, func(a, b chat.User) int { return strings.Compare(a.ID, b.ID) })
	return users
}
