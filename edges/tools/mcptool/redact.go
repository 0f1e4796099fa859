package mcptool

import (
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
)

// shortestSecret keeps values such as "1" and "true" readable.
const shortestSecret = 6

// redactor returns what takes a server's secrets out of its errors and its standard error, on one line.
func redactor(spec Spec) func(string) string {
	secrets := slices.Collect(maps.Values(spec.Env))
	for _, value := range spec.Headers {
		secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:]) // without a scheme such as Bearer
	}
	if u, err := url.Parse(spec.URL); err == nil {
		// Hosted servers put their keys in any part of the address.
		password, _ := u.User.Password()
		secrets = append(secrets, password, u.User.Username(), u.RawQuery, u.EscapedPath())
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		inArgument := func(argument string) bool { return strings.Contains(argument, value) }
		if !slices.Contains(inherited, name) && slices.ContainsFunc(spec.Command, inArgument) {
			secrets = append(secrets, value)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return strings.NewReplacer(append(pairs, "\r", "", "\n", "; ")...).Replace
}
