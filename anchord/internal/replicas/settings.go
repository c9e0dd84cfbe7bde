// Package replicas lets the daemons that share a journal compare the settings on
// which they must agree. Each finishes what another began, so an anchor's key and
// policy would otherwise depend on which of them took its request.
package replicas

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Settings are values as text, by name. None may be secret.
type Settings map[string]string

// SettingsOf leaves out what is not known: an empty signer, and a policy with no
// relays. To compare another setting, add it here.
func SettingsOf(signer string, policy record.Policy) Settings {
	s := Settings{"require": string(policy.Require)}
	if signer != "" {
		s["key"] = signer
	}
	if len(policy.Relays) == 0 {
		return s
	}
	var relays []string
	for _, r := range policy.Relays {
		if r.Operator == "" {
			relays = append(relays, r.URL)
		} else {
			relays = append(relays, fmt.Sprintf("%s (%s)", r.URL, r.Operator))
		}
	}
	slices.Sort(relays)
	s["relays"] = strings.Join(relays, ", ")
	s["quorum"] = strconv.Itoa(policy.Quorum)
	return s
}

// A Replica is what one running daemon says of itself.
type Replica struct {
	// ID is new with each start, and Name is for people.
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Settings Settings `json:"settings"`
	// Running is false while it may yet refuse to start.
	Running bool `json:"running,omitzero"`
	// Leaving is set in its last message.
	Leaving bool `json:"leaving,omitzero"`
}

// A Difference is one setting in which a replica differs from us.
type Difference struct {
	Replica, Setting, Theirs, Ours string
}

// Compare passes over a setting that only one side has, so that a release can add one.
func (ours Settings) Compare(other Replica) (differences []Difference) {
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		theirs, stated := other.Settings[name]
		if stated && theirs != ours[name] {
			differences = append(differences, Difference{Replica: other.Name, Setting: name, Theirs: theirs, Ours: ours[name]})
		}
	}
	return differences
}
