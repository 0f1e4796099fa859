package config

import (
	"cmp"

	"github.com/parley/parley/actors/chat"
)

// User is an entry under `users`.
type User struct {
	Name        string            `yaml:"name"`
	Tenant      string            `yaml:"tenant"`
	Roles       []string          `yaml:"roles"`
	Permissions chat.Grants       `yaml:"permissions"`
	Identities  map[string]string `yaml:"identities"`
	Disabled    bool              `yaml:"disabled"`
}

// Directory returns the configured users.
func (c *Config) Directory() (users []chat.User) {
	for id, u := range c.Users {
		users = append(users, chat.User{
			Tenant: u.Tenant, ID: id, Name: u.Name, Roles: u.Roles, Permissions: u.Permissions, Identities: u.Identities, Disabled: u.Disabled,
		})
	}
	return users
}

func (c *Config) checkIdentity(root place) {
	c.Auth.check(root.in("auth"))
	for name, grants := range c.Roles {
		root.in("roles").in(name).grants(grants)
	}
	linked := map[[3]string]bool{}
	each(root.in("users"), c.Users, func(u *User, at place) {
		u.Tenant = cmp.Or(u.Tenant, chat.DefaultTenant)
		at.in("permissions").grants(u.Permissions)
		for i, role := range u.Roles {
			if _, ok := c.Roles[role]; !ok {
				at.in("roles").item(i).fail("is %q, which is not under roles", role)
			}
		}
		for platform, id := range u.Identities {
			identity := [3]string{u.Tenant, platform, id}
			if linked[identity] {
				at.in("identities").in(platform).fail("belongs to another user too")
			}
			linked[identity] = true
		}
	})
}
