package papers

import (
	"archive/zip"
	"bufio"
	"cmp"
	"compress/flate"
	"crypto/sha256"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/folder"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

//go:embed README.txt
var readme []byte

// Contents are what goes into work papers.
type Contents struct {
	// Index needs only what was asked. The rest of it comes from Heard.
	Index  Index
	Heard  evidence.Evidence
	Policy *policy.Policy
	// List is nil if there was none.
	List []byte
	// Manifests are paths of the list, which OpenManifest opens.
	Manifests    []string
	OpenManifest func(path string) (io.ReadCloser, error)
	// Reports write the forms of the report, by the names of their files.
	Reports map[string]func(io.Writer) error
}

// A writer adds files to a zip, and keeps their hashes. After an error it does nothing.
type writer struct {
	zip   *zip.Writer
	index *Index
	sums  folder.List
	size  int64
	err   error
}

var errTooLarge = fmt.Errorf("work papers hold at most %d bytes unpacked, in %d files", int64(maxBytes), maxFiles)

// Write counts what is written against the limit.
func (w *writer) Write(p []byte) (int, error) {
	w.size += int64(len(p))
	if w.size > maxBytes || len(w.sums) >= maxFiles {
		return 0, errTooLarge
	}
	return len(p), nil
}

// add returns the SHA-256 of what write wrote.
func (w *writer) add(name string, write func(io.Writer) error) digest.Digest {
	if w.err != nil {
		return digest.Digest{}
	}
	file, err := w.zip.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: w.index.AuditedAt})
	if err != nil {
		w.err = err
		return digest.Digest{}
	}
	hash := sha256.New()
	buffered := bufio.NewWriter(io.MultiWriter(w, file, hash))
	w.err = cmp.Or(write(buffered), buffered.Flush())
	sum := digest.Digest(hash.Sum(nil))
	w.sums = append(w.sums, folder.File{Path: name, Sum: sum})
	return sum
}

func (w *writer) addBytes(name string, data []byte) {
	w.add(name, func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	})
}

// Write writes work papers.
func Write(to io.Writer, c Contents) error {
	index := c.completeIndex()
	w := &writer{zip: zip.NewWriter(to), index: &index}
	// Most of it is hex, which the slower levels hardly make smaller.
	w.zip.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) { return flate.NewWriter(out, flate.BestSpeed) })

	w.addBytes(readmeFile, readme)
	w.add(indexFile, func(to io.Writer) error { return writeJSON(to, index, jsontext.WithIndent("  ")) })
	for _, name := range slices.Sorted(maps.Keys(c.Reports)) {
		w.add(name, c.Reports[name])
	}
	w.addBytes(policyFile, c.Policy.Text())
	if len(c.Policy.TSARoots) > 0 {
		w.add(rootsFile, c.writeRoots)
	}
	if len(c.Heard.Headers) > 0 {
		w.add(headersFile, c.writeHeaders)
	}
	if c.List != nil {
		w.addBytes(listFile, c.List)
	}
	c.addManifests(w)
	w.add(eventsFile, c.writeEvents)
	w.add(searchesFile, c.writeSearches)
	if c.Heard.Lists != nil {
		w.add(claimsFile, c.writeClaims)
	}
	w.addBytes(sumsFile, w.sums.Sums())
	return cmp.Or(w.err, w.zip.Close())
}

func writeJSON[T any](to io.Writer, v T, options ...json.Options) error {
	options = append(options, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err := json.MarshalWrite(to, v, options...); err != nil {
		return err
	}
	_, err := io.WriteString(to, "\n")
	return err
}

func describe(gap error) string {
	if gap == nil {
		return ""
	}
	return gap.Error()
}

func (c Contents) completeIndex() Index {
	index := c.Index
	index.Version = version
	index.ArchiveGap = describe(c.Heard.History.ArchiveGap)
	index.Relays = nil
	for _, r := range c.Heard.Relays {
		index.Relays = append(index.Relays, statedRelay{URL: r.URL.String(), Operator: r.Operator, Abandoned: describe(r.Holdings.Abandoned)})
	}
	index.RefusedLists = nil
	for _, refusal := range c.Heard.Lists.Refusals() {
		index.RefusedLists = append(index.RefusedLists, refusedList{refusal.Batch, refusal.Err.Error()})
	}
	return index
}

func (c Contents) writeRoots(to io.Writer) (err error) {
	for _, root := range c.Policy.TSARoots {
		err = cmp.Or(err, pem.Encode(to, &pem.Block{Type: "CERTIFICATE", Bytes: root.Raw}))
	}
	return err
}

// writeHeaders is for a later auditor to compare with their own source. A repeat never
// reads these of itself, since they would let the papers' author make up any time.
func (c Contents) writeHeaders(to io.Writer) error {
	for _, height := range slices.Sorted(maps.Keys(c.Heard.Headers)) {
		header, gap := c.Heard.Headers.At(height)
		if gap != nil {
			continue
		}
		if _, err := fmt.Fprintf(to, "%d %x # block %s\n", height, header[:], header.Hash()); err != nil {
			return err
		}
	}
	return nil
}

func (c Contents) addManifests(w *writer) {
	added := map[digest.Digest]bool{}
	for _, path := range c.Manifests {
		audited := c.Index.Sums[path]
		if added[audited] {
			continue
		}
		added[audited] = true
		written := w.add(manifestFile(audited), func(to io.Writer) error {
			from, err := c.OpenManifest(path)
			if err != nil {
				return err
			}
			_, err = io.Copy(to, from)
			return errors.Join(err, from.Close())
		})
		if w.err == nil && written != audited {
			w.err = fmt.Errorf("%s changed during the audit; audit a copy that stays as it is", path)
		}
	}
}

func (c Contents) writeEvents(to io.Writer) error {
	for _, e := range c.Heard.History.Events() {
		if err := writeJSON(to, e.Event); err != nil {
			return err
		}
	}
	return nil
}

func (c Contents) writeSearches(to io.Writer) error {
	for _, r := range c.Heard.Relays {
		queries := slices.Concat(slices.Collect(maps.Keys(r.Holdings.Read)), slices.Collect(maps.Keys(r.Answers)))
		slices.SortFunc(queries, compareQueries)
		for _, q := range slices.Compact(queries) {
			gap := r.Gap(q)
			s := search{Relay: r.URL.String(), Query: q, Gap: describe(gap), BadEvent: errors.Is(gap, relay.ErrBadEvent)}
			for _, seen := range r.Sightings(q) {
				s.EventIDs = append(s.EventIDs, seen.Event.ID)
			}
			slices.Sort(s.EventIDs)
			if err := writeJSON(to, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func compareQueries(a, b evidence.Query) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Author, b.Author), strings.Compare(a.Tag[1], b.Tag[1]))
}

// writeClaims leaves out the lists of batches that no event signs.
func (c Contents) writeClaims(to io.Writer) error {
	written := map[anchor.ID]bool{}
	for _, e := range c.Heard.History.Events() {
		if e.AnchorID == nil || !c.Heard.Lists.Has(*e.AnchorID) || written[*e.AnchorID] {
			continue
		}
		written[*e.AnchorID] = true
		var canonical [][]byte
		for _, m := range c.Heard.Lists.Members(*e.AnchorID, "") {
			claim, err := m.Claim.Canonical()
			if err != nil {
				return err
			}
			canonical = append(canonical, claim)
		}
		if err := claims.Write(to, *e.AnchorID, canonical); err != nil {
			return err
		}
	}
	return nil
}
