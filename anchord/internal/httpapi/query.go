package httpapi

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// maxWait is the longest that a request may ask to wait.
const maxWait = 5 * time.Minute

// parseQuery refuses what it does not know, since a misspelt filter would otherwise
// pass for one that matched everything.
func parseQuery(raw string, known []string) (map[string]string, error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return nil, record.Errorf(record.CodeInvalidRequest, "the query is malformed (%v); percent-encode each value", err)
	}
	query := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case len(known) == 0:
			return nil, record.Errorf(record.CodeInvalidRequest, "unknown parameter %s; this route takes none", text.Quote(name))
		case !slices.Contains(known, name):
			return nil, record.Errorf(record.CodeInvalidRequest, "unknown parameter %s; %s", text.Quote(name), text.Suggest(name, known))
		case len(values[name]) > 1:
			return nil, record.Errorf(record.CodeInvalidRequest, "%s: it is given more than once", name)
		}
		query[name] = values[name][0]
	}
	return query, nil
}

// parseWait reads a duration, or a number of seconds. An empty value is zero.
func parseWait(value string) (time.Duration, error) {
	if value == "" {
		return 0, nil
	}
	var wait config.Duration
	if wait.UnmarshalText([]byte(value)) != nil && wait.UnmarshalText([]byte(value+"s")) != nil || wait.Duration > maxWait {
		return 0, record.Errorf(record.CodeInvalidRequest, `wait: %s is not a duration of up to five minutes, such as "30s" or "2m"`, text.Quote(value))
	}
	return wait.Duration, nil
}

// parseSwitch reads true or false. It refuses an empty value, which a form means as
// false and a person as true.
func parseSwitch(query map[string]string, name string) (bool, error) {
	value, given := query[name]
	if !given {
		return false, nil
	}
	on, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return false, record.Errorf(record.CodeInvalidRequest, "%s: %s is not true or false", name, text.Quote(value))
	}
	return on, nil
}

var lostPlus = regexp.MustCompile(`(:\d\d(?:\.\d+)?) (\d\d:\d\d)$`)

// restorePlus mends a time whose offset was not percent-encoded, so that its "+" was read as a space.
func restorePlus(value string) string { return lostPlus.ReplaceAllString(value, "$1+$2") }
