package httptool

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
)

const marker = "parleyfield"

func parse(template string) (*url.URL, error) {
	u, err := url.Parse(placeholder.ReplaceAllString(template, marker))
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("must be an http:// or https:// URL")
	case strings.Contains(u.Host+u.User.String()+u.Fragment, marker):
		return nil, errors.New("may have a {field} only in its path or query")
	}
	return u, nil
}

// CheckURL reports what is wrong with a URL template.
func CheckURL(template string) error {
	_, err := parse(template)
	return err
}

// Reach connects to a tool's server and hangs up. A request might change something.
func Reach(ctx context.Context, template string) error {
	u, err := parse(template)
	if err != nil {
		return err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return err
	}
	return conn.Close()
}
