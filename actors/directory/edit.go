package directory

import (
	"cmp"
	"context"
	"errors"

	"github.com/parley/parley/actors/chat"
)

// Put creates or replaces a user in the admin's tenant.
func (d *Directory) Put(ctx context.Context, admin *chat.Principal, user chat.User) error {
	user.Tenant = admin.Tenant
	return d.edit(ctx, admin, "user.updated", Record{User: user}, func(old *listed) error {
		if err := d.validate(user); err != nil {
			return err
		}
		var kept chat.Grants
		if old != nil && !old.Disabled && !linksMore(old.User, user) {
			// A new identity, or enabling the user, hands out all of their grants afresh.
			kept = old.grants
		}
		for _, grant := range d.Expand(user.Permissions, user.Roles) {
			stillOff := old != nil && user.Disabled && old.grants.Cover(grant)
			if !admin.Can(grant) && !kept.Cover(grant) && !stillOff {
				return chat.ErrForbidden.Withf("you cannot grant %s, which you do not hold", grant)
			}
		}
		return nil
	})
}

// Delete removes a user that the API created.
func (d *Directory) Delete(ctx context.Context, admin *chat.Principal, id string) error {
	record := Record{User: chat.User{Tenant: admin.Tenant, ID: id}, Deleted: true}
	return d.edit(ctx, admin, "user.deleted", record, func(old *listed) error {
		if _, inConfig := d.configured[userKey{admin.Tenant, id}]; inConfig {
			return chat.ErrConflict.Withf("the user %q is in the config file: remove them there, or set disabled", id)
		}
		if old == nil {
			return chat.ErrNotFound.Withf("the user %.100q is not in the directory", id)
		}
		return nil
	})
}

func (d *Directory) edit(ctx context.Context, admin *chat.Principal, action string, record Record, check func(old *listed) error) error {
	if err := admin.Require(chat.PermUserAdmin); err != nil {
		return err
	}
	d.editing.Lock()
	defer d.editing.Unlock()
	if err := d.Refresh(ctx); err != nil {
		return err
	}
	for {
		record.Version = d.latest() + 1
		if err := check(d.find(admin.Tenant, record.User.ID)); err != nil {
			return err
		}
		saveErr := d.store.SaveUser(ctx, record, admin.Audit(action, chat.Now(), record.User))
		if saveErr != nil && !errors.Is(saveErr, ErrStale) {
			return saveErr
		}
		// Another round needs another node's edit to check against.
		if err := d.Refresh(ctx); err != nil || saveErr == nil || d.latest() < record.Version {
			return cmp.Or(err, saveErr)
		}
	}
}

func (d *Directory) validate(user chat.User) error {
	if !chat.ValidName(user.ID) || len(user.Name) > chat.MaxNameBytes {
		return chat.ErrInvalid.Withf("a user's id and name are at most %d bytes, and the id has no control characters", chat.MaxNameBytes)
	}
	for _, role := range user.Roles {
		if _, ok := d.roles[role]; !ok {
			return chat.ErrInvalid.Withf("there is no role %.100q", role)
		}
	}
	for _, grant := range user.Permissions {
		if !chat.ValidGrant(grant) {
			return chat.ErrInvalid.Withf("%.100q is not of the form <module>.<resource>.<action>", grant)
		}
	}
	for platform, identity := range user.Identities {
		if holder, taken := d.Linked(user.Tenant, platform, identity); taken && holder != user.ID {
			return chat.ErrConflict.Withf("the %.40s identity %.100q belongs to %q", platform, identity, holder)
		}
	}
	return nil
}

func linksMore(old, updated chat.User) bool {
	for platform, identity := range updated.Identities {
		if old.Identities[platform] != identity {
			return true
		}
	}
	return false
}
