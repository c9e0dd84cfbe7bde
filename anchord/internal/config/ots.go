package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// OTS says which OpenTimestamps calendars are used. With none, anchors get no Bitcoin proof.
type OTS struct {
	// Calendars are each given every window.
	Calendars []CalendarURL `toml:"calendars"`
	// UpgradeFrom may also be asked to finish a proof. A pool's answer names such a one.
	UpgradeFrom []CalendarURL `toml:"upgrade_from"`
	// Window is the least time between two submissions.
	Window Duration `toml:"window"`
}

// maxCalendars keeps a proof within its limit of size.
const maxCalendars = 8

// Allowed returns every calendar that may be asked anything.
func (o OTS) Allowed() []CalendarURL { return slices.Concat(o.Calendars, o.UpgradeFrom) }

func (o OTS) validate() (key string, err error) {
	if len(o.Calendars) > maxCalendars {
		return "calendars", fmt.Errorf("more than %d calendars", maxCalendars)
	}
	if o.Window.Duration == 0 {
		return "window", errors.New(`must be more than zero, such as "1m"`)
	}
	seen := map[string]bool{}
	for i, calendar := range o.Allowed() {
		key = "calendars"
		if i >= len(o.Calendars) {
			key = "upgrade_from"
		}
		if seen[calendar.String()] {
			return key, fmt.Errorf("%s is listed twice", calendar)
		}
		seen[calendar.String()] = true
	}
	return "", nil
}

// A CalendarURL is a calendar's address. It prints in normal form, with no user or password.
type CalendarURL struct{ secret, shown string }

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// UnmarshalText reads an address. Its error does not repeat it.
func (u *CalendarURL) UnmarshalText(value []byte) error {
	s := strings.TrimSpace(string(value))
	parsed, err := url.Parse(s)
	if err != nil || defaultPorts[parsed.Scheme] == "" || parsed.Hostname() == "" || strings.ContainsAny(s, "?#") || strings.Contains(parsed.Path, "@") {
		return errors.New("not a calendar's URL; write it as https://host, with no query, and with any password percent-encoded")
	}
	host := strings.TrimSuffix(strings.ToLower(parsed.Host), defaultPorts[parsed.Scheme])
	u.secret = strings.TrimRight(s, "/")
	u.shown = parsed.Scheme + "://" + host + strings.TrimRight(parsed.EscapedPath(), "/")
	return nil
}

// Is reports whether a URL that a proof names is this calendar's.
func (u CalendarURL) Is(named string) bool {
	var other CalendarURL
	return other.UnmarshalText([]byte(named)) == nil && other.shown == u.shown
}

func (u CalendarURL) String() string { return u.shown }

// Secret returns the whole address, for connecting.
func (u CalendarURL) Secret() string { return u.secret }
