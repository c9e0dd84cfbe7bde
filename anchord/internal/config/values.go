package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

func fold(value []byte) string { return strings.ToLower(strings.TrimSpace(string(value))) }

// A Quorum is a number, "all" or "majority". The zero value is "majority".
type Quorum struct {
	count int
	all   bool
}

// UnmarshalText reads a quorum.
func (q *Quorum) UnmarshalText(value []byte) error {
	s := fold(value)
	n, err := strconv.Atoi(s)
	if s != "all" && s != "majority" && (err != nil || n < 1) {
		return fmt.Errorf(`must be a number from 1 up, "majority" or "all", not %s`, text.Quote(s))
	}
	*q = Quorum{count: n, all: s == "all"}
	return nil
}

func (q Quorum) of(independent int) int {
	if q.all {
		return independent
	}
	return cmp.Or(q.count, independent/2+1)
}

// Replicas is a number of copies, of which JetStream keeps at most five.
type Replicas int

// UnmarshalText reads the number.
func (r *Replicas) UnmarshalText(value []byte) error {
	n, err := strconv.Atoi(fold(value))
	if err != nil || n < 1 || n > 5 {
		return fmt.Errorf("must be a number from 1 to 5, not %s", text.Quote(string(value)))
	}
	*r = Replicas(n)
	return nil
}

// A Size is a number of bytes, written as "500MB" or "10GiB".
type Size int64

// minSize catches a number whose unit was left out.
const minSize = 64 << 10

// UnmarshalText reads a size. Zero stands for none.
func (s *Size) UnmarshalText(value []byte) error {
	n, err := humanize.ParseBytes(fold(value))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf(`%s is not a size such as "500MB" or "10GiB"`, text.Quote(string(value)))
	}
	if n > 0 && n < minSize {
		return fmt.Errorf(`%d bytes are too few; give at least %s, with a unit as in "10GiB"`, n, Size(minSize))
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// A Requirement is what a relay must have done to count.
type Requirement record.Requirement

// UnmarshalText reads a requirement.
func (r *Requirement) UnmarshalText(value []byte) error {
	s, known := record.Requirement(fold(value)), []record.Requirement{record.RequireServed, record.RequireAck}
	if !slices.Contains(known, s) {
		return fmt.Errorf("unknown value %s; %s", text.Quote(string(s)), text.Suggest(string(s), known))
	}
	*r = Requirement(s)
	return nil
}

// A Duration is written as "90s", "2m" or "7d".
type Duration struct{ time.Duration }

// UnmarshalText reads a duration.
func (d *Duration) UnmarshalText(value []byte) (err error) {
	s := fold(value)
	if days, ok := strings.CutSuffix(s, "d"); ok {
		d.Duration, err = time.ParseDuration(days + "h")
		d.Duration *= 24
	} else {
		d.Duration, err = time.ParseDuration(s)
	}
	if err != nil || d.Duration < 0 {
		return fmt.Errorf(`%s is not a duration such as "90s", "2m" or "7d"`, text.Quote(s))
	}
	return nil
}

// Sync is how often the embedded server calls fsync.
type Sync struct {
	// Interval is zero for "always": after every write.
	Interval time.Duration
}

// UnmarshalText reads "always" or a duration.
func (s *Sync) UnmarshalText(value []byte) error {
	var d Duration
	if fold(value) != "always" && d.UnmarshalText(value) != nil {
		return fmt.Errorf(`must be "always" or an interval such as "2m", not %s`, text.Quote(string(value)))
	}
	s.Interval = d.Duration
	return nil
}

// A Rate is written as "6/m": a count of events for each period.
type Rate struct {
	// Gap is the time between two events. Zero sets no limit.
	Gap time.Duration
}

var periods = map[string]string{
	"s": "1s", "sec": "1s", "second": "1s", "m": "1m", "min": "1m", "minute": "1m", "h": "1h", "hour": "1h", "d": "1d", "day": "1d",
}

// UnmarshalText reads a rate.
func (r *Rate) UnmarshalText(value []byte) error {
	count, per, _ := strings.Cut(strings.ReplaceAll(fold(value), " ", ""), "/")
	n, err := strconv.ParseUint(count, 10, 31)
	var period Duration
	if err != nil || n == 0 || period.UnmarshalText([]byte(cmp.Or(periods[per], per))) != nil || period.Duration == 0 {
		return fmt.Errorf(`%s is not a rate such as "6/m", "720/h" or "2/3m"`, text.Quote(string(value)))
	}
	r.Gap = period.Duration / time.Duration(n)
	return nil
}

// An Address is a host and port to listen on. Port 0 picks a free one.
type Address string

// UnmarshalText reads an address. A port without a host means loopback.
func (a *Address) UnmarshalText(value []byte) error {
	s := fold(value)
	if !strings.Contains(s, ":") {
		s = ":" + s
	}
	host, port, err := net.SplitHostPort(s)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return errors.New(`must be a host and port, such as "127.0.0.1:4222"`)
	}
	*a = Address(net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	return nil
}

// Split returns the host and the port.
func (a Address) Split() (host string, port int) {
	host, digits, _ := net.SplitHostPort(string(a))
	port, _ = strconv.Atoi(digits)
	return host, port
}

// IsLoopback reports whether only this machine can connect.
func (a Address) IsLoopback() bool {
	host, _ := a.Split()
	addr, _ := netip.ParseAddr(host)
	return host == "localhost" || addr.IsLoopback()
}

// Local returns the address at which this machine reaches the listener.
func (a Address) Local() string {
	host, port := a.Split()
	if addr, _ := netip.ParseAddr(host); addr.IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, strconv.Itoa(port))
}

// A Host is a name or an address, as in a request's Host header.
type Host string

// UnmarshalText reads a host, or takes it from a URL.
func (h *Host) UnmarshalText(value []byte) error {
	u, err := url.Parse("//" + strings.TrimPrefix(strings.TrimPrefix(fold(value), "http://"), "https://"))
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, "*") {
		return errors.New(`must be one host's name, such as "anchors.example"`)
	}
	*h = Host(u.Host)
	return nil
}

// A RelayURL is a relay's address.
type RelayURL struct{ relay.URL }

// UnmarshalText reads a relay's address.
func (u *RelayURL) UnmarshalText(value []byte) (err error) {
	u.URL, err = relay.ParseURL(string(value))
	return err
}

// A ServerURL is the addresses of NATS servers, joined by commas. It prints
// without the credentials that they may hold.
type ServerURL struct{ secret, shown string }

// UnmarshalText reads the addresses. Its errors never repeat them.
func (u *ServerURL) UnmarshalText(value []byte) error {
	var secret, shown []string
	for s := range strings.FieldsSeq(strings.ReplaceAll(string(value), ",", " ")) {
		if !strings.Contains(s, "://") {
			s = "nats://" + s
		}
		parsed, err := url.Parse(s)
		// An "@" past the host means that a password's "/", "?" or "#" cut the URL short.
		if err != nil || parsed.Hostname() == "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") ||
			!slices.Contains([]string{"nats", "tls", "ws", "wss"}, parsed.Scheme) {
			return errors.New("not a NATS URL; write it as nats://host:4222 or tls://host:4222, with any password percent-encoded")
		}
		secret, shown = append(secret, s), append(shown, parsed.Scheme+"://"+parsed.Host)
	}
	*u = ServerURL{strings.Join(secret, ","), strings.Join(shown, ",")}
	return nil
}

func (u ServerURL) String() string { return u.shown }

// Secret returns the addresses with their credentials, for connecting.
func (u ServerURL) Secret() string { return u.secret }

// An AuthorityURL is a time-stamp authority's address. It prints as its host
// alone, since the rest may hold a secret.
type AuthorityURL struct{ secret, shown string }

// UnmarshalText takes an http or https URL, or nothing.
func (u *AuthorityURL) UnmarshalText(value []byte) error {
	s := strings.TrimSpace(string(value))
	parsed, err := url.Parse(s)
	switch {
	case s == "":
		*u = AuthorityURL{}
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@"):
		return errors.New("not an authority's URL; write it as https://host/path, with any password percent-encoded")
	default:
		*u = AuthorityURL{s, parsed.Scheme + "://" + parsed.Host}
	}
	return nil
}

func (u AuthorityURL) String() string { return u.shown }

// Secret returns the whole address, for connecting.
func (u AuthorityURL) Secret() string { return u.secret }
