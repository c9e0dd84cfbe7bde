package relay

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// A URL is a relay's address. It prints in normal form, which is the relay's
// identity: lower-case scheme and host, no default port, no trailing slash.
// The user, password and query are used to connect and are never printed,
// because private relays put their secrets there.
type URL struct {
	normal string
	dial   *url.URL // a pointer, so that %#v cannot show it either
}

// ParseURL reads a ws:// or wss:// address. It takes http:// and https:// to
// mean the same, and a bare host to mean wss://, or ws:// on loopback. Its
// errors never repeat the input.
func ParseURL(s string) (URL, error) {
	s = strings.TrimSpace(s)
	bare := !strings.Contains(s, "://")
	if bare {
		s = "wss://" + s
	}
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" {
		return URL{}, errors.New("not a relay URL; write it as wss://host[:port][/path]")
	}
	// A "/", "?" or "#" in a password ends the host early, so that the part
	// before it would be printed, and dialled, as the host.
	if _, rest, _ := strings.Cut(s, "://"); strings.Contains(rest[strings.IndexAny(rest+"/", "/?#"):], "@") {
		return URL{}, errors.New(`a relay URL has "@" after its host; in a user or password write "/" as %2F, "?" as %3F and "#" as %23, and elsewhere write "@" as %40`)
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	addr, err := netip.ParseAddr(host)
	if err == nil {
		host = addr.String()
	}

	var defaultPort int
	switch {
	case u.Scheme == "ws", u.Scheme == "http", bare && (host == "localhost" || addr.IsLoopback()):
		u.Scheme, defaultPort = "ws", 80
	case u.Scheme == "wss", u.Scheme == "https":
		u.Scheme, defaultPort = "wss", 443
	default:
		return URL{}, errors.New("a relay URL starts with wss:// or ws://")
	}
	port := defaultPort
	if u.Port() != "" {
		if port, err = strconv.Atoi(u.Port()); err != nil || port < 1 || port > 65535 {
			return URL{}, errors.New("a relay's port is a number from 1 to 65535")
		}
	}
	u.Host = strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(port)), ":"+strconv.Itoa(defaultPort))
	u.Fragment, u.RawFragment = "", ""

	normal := url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(u.Path, "/")}
	return URL{normal: normal.String(), dial: u}, nil
}

// String returns the normal form. Two URLs name one relay if these are equal.
func (u URL) String() string { return u.normal }

// http returns the address for HTTP requests, secrets included.
func (u URL) http() string {
	h := *u.dial
	h.Scheme = strings.Replace(h.Scheme, "ws", "http", 1)
	return h.String()
}

// withoutURL strips the address that net/http puts in its errors.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
