package tail

import (
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

const stateVersion = 1

// A state is what the state file holds. testdata/state-v1.json is a sample.
type state struct {
	Version      int                 `json:"tail_version"`
	Source       anchor.Source       `json:"source"`
	Construction anchor.Construction `json:"construction"`
	// Name is the first series, and Rotations counts the finished ones.
	Name      string `json:"name"`
	Rotations uint64 `json:"rotations"`
	// LeafCount and Root are those of the present series' last head.
	LeafCount uint64        `json:"leaf_count"`
	Root      digest.Digest `json:"root,omitzero"`
	File      position      `json:"file,omitzero"`
	// Rewritten is set from the finding of a rewrite until the log is whole again.
	Rewritten bool `json:"rewritten,omitzero"`
	// Pending has the heads that the daemon may not have stored yet.
	Pending []head `json:"pending,omitempty"`
}

// A position is where a file's last head ends.
type position struct {
	Offset int64           `json:"offset"`
	Edge   []digest.Digest `json:"edge"`
	Marks  marks           `json:"marks"`
	// Ending is the hash of its last few lines.
	Ending digest.Digest `json:"ending,omitzero"`
	// The rest are the file's at that time. Times are in Unix nanoseconds.
	Born     int64  `json:"born,string,omitzero"`
	Inode    uint64 `json:"inode,string"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified,string"`
}

// A head is a request without what all of one log's requests share.
type head struct {
	Series      string               `json:"series"`
	LeafCount   uint64               `json:"leaf_count"`
	Root        digest.Digest        `json:"root"`
	Consistency []anchor.Consistency `json:"consistency,omitempty"`
}

func (h head) request(construction anchor.Construction) request.Request {
	passport, _ := anchor.BuiltIn(construction) // the store has checked the name
	passport.LeafCount = h.LeafCount
	return request.Request{Root: h.Root, Passport: passport, Series: h.Series, Consistency: h.Consistency}
}

func (s *state) clone() state {
	c := *s
	c.Pending = slices.Clone(s.Pending)
	return c
}

// series returns the present series: NAME, and after rotations NAME/2, NAME/3, ….
func (s *state) series() string {
	if s.Rotations == 0 {
		return s.Name
	}
	return fmt.Sprintf("%s/%d", s.Name, s.Rotations+1)
}

// queue makes a head the last of the present series.
func (s *state) queue(leafCount uint64, root digest.Digest, proofs []anchor.Consistency) {
	s.LeafCount = leafCount
	s.Root = root
	s.Pending = append(s.Pending, head{Series: s.series(), LeafCount: leafCount, Root: root, Consistency: proofs})
}

// rotate begins the next series. One that got no head keeps its name.
func (s *state) rotate() {
	if s.LeafCount > 0 {
		s.Rotations++
	}
	s.LeafCount = 0
	s.Root = digest.Digest{}
	s.File = position{}
}

// checkSeries refuses a name that a claim could not have.
func checkSeries(source anchor.Source, series string) error {
	return head{Series: series, LeafCount: 1}.request(anchor.RFC6962).Claim(source).Validate()
}
