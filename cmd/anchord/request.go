package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// requestFlags describe one request.
type requestFlags struct {
	passport                              cli.PassportFlags
	content                               contentFlags
	root, manifest                        string
	scope, series, supersedes, onBehalfOf string
	format                                cli.ManifestFlags
	migrateFrom                           string
	leafCount                             uint64
	bindManifest                          bool
	// isEmptyList is set by --leaf-count 0.
	isEmptyList bool
	// steps are those of the last request that was made from a manifest.
	steps *manifest.Manifest
}

func (r *requestFlags) register(cmd *cobra.Command) {
	r.passport.Register(cmd)
	r.format.Register(cmd)
	r.content.register(cmd)
	f := cmd.Flags()
	f.StringVar(&r.root, "root", "", "the `ROOT`, as hex or base64; with a manifest, the root that it must give")
	f.StringVar(&r.manifest, "manifest", "", "`FILE` of steps from which to compute the root; it is not sent")
	f.BoolVar(&r.bindManifest, "bind-manifest", false, "sign the manifest's digest, which binds what the leaves leave out")
	f.Uint64Var(&r.leafCount, "leaf-count", 0, "sign that there are `N` leaves")
	f.StringVar(&r.scope, "scope", "", "public `TEXT` that names the one thing anchored (default the manifest's workflow or run id, except in a series)")
	f.StringVar(&r.series, "series", "", "public `NAME` of a log that is anchored again as it grows")
	f.StringVar(&r.supersedes, "supersedes", "", "anchor `ID` of the claim that this one succeeds")
	f.StringVar(&r.migrateFrom, "migrate-from", "", "also anchor the manifest under this old construction (a `NAME` or a passport file), and supersede that")
	f.StringVar(&r.onBehalfOf, "on-behalf-of", "", "`TEXT` kept in the record and never sent to a relay")
}

// message returns what to send: the request that the flags describe, or with
// none of them, the file as it is written.
func (r *requestFlags) message(ctx context.Context, source anchor.Source, args []string) ([]byte, error) {
	if *r == (requestFlags{}) {
		if info, err := os.Stdin.Stat(); len(args) == 0 && err == nil && info.Mode()&os.ModeCharDevice != 0 {
			return nil, errors.New("give a root or a manifest with --construction, or a file of requests; see anchord submit --help")
		}
		if name := append(args, "-")[0]; !isRoot(name) {
			message, err := cli.Read(name, readMessage)
			if err == nil && holdsCheckpoint(message) {
				return nil, errCheckpoint(name)
			}
			return message, err
		}
	}
	if len(args) > 0 {
		given := &r.manifest
		if cli.IsFolder(args[0]) {
			given = &r.content.dir
		}
		if isRoot(args[0]) {
			given = &r.root
		}
		if *given != "" {
			return nil, errors.New("the root or the manifest is given twice")
		}
		*given = args[0]
	}
	message, err := r.encode(ctx, source)
	if err != nil {
		return nil, err
	}
	// A mistake in the flags is bad usage, and need not leave a rejection.
	for _, item := range request.Parse(string(source), message) {
		if item.Fault != nil {
			return nil, item.Fault
		}
	}
	return message, nil
}

func (r *requestFlags) encode(ctx context.Context, source anchor.Source) ([]byte, error) {
	if r.migrateFrom != "" {
		pair, err := r.migration(source)
		if err != nil {
			return nil, err
		}
		return json.Marshal(pair)
	}
	req, err := r.request(ctx)
	if err != nil {
		return nil, err
	}
	if r.isEmptyList && (req.Passport.LeafCount != 0 || !req.IsOfEmptyList()) {
		return nil, fmt.Errorf("--leaf-count 0 fits only the root of an empty list, and %s is not that under these rules", req.Root)
	}
	return json.Marshal(req)
}

// isRoot prefers a file to base64, which a file's name may happen to be.
func isRoot(arg string) bool {
	if _, err := digest.Parse(arg); err == nil {
		return true
	}
	_, notRoot := digest.ParseRoot(arg)
	_, notBase58 := digest.ParseBase58(arg)
	_, notFile := os.Stat(arg)
	return notFile != nil && (notRoot == nil || notBase58 == nil)
}

// parseRoot refuses base58, since some of that is also base64 for other bytes.
func parseRoot(written string) (digest.Digest, error) {
	asBase58, notBase58 := digest.ParseBase58(written)
	root, err := digest.ParseRoot(written)
	switch {
	case notBase58 != nil:
		return root, err
	case err != nil:
		return root, fmt.Errorf("it is neither hex nor base64; if it is base58, give it as %s", asBase58)
	default:
		return root, fmt.Errorf(`it may be base58 or base64; if base58, give it as %s, and if base64, end it with "="`, asBase58)
	}
}

// readMessage leaves the bytes as they are, since a rejection's id depends on them.
func readMessage(r io.Reader) ([]byte, error) {
	message, err := io.ReadAll(io.LimitReader(r, request.MaxBytes+1))
	if err == nil && len(message) > request.MaxBytes {
		err = fmt.Errorf("a message is at most %d bytes long; split an array of requests; %s", request.MaxBytes, notRequests)
	}
	return message, err
}

// describe returns the request as far as the flags alone give it.
func (r *requestFlags) describe() (req request.Request, err error) {
	req = request.Request{Scope: r.scope, Series: r.series, OnBehalfOf: r.onBehalfOf}
	implied, err := r.content.construction()
	if err != nil {
		return req, err
	}
	req.Passport, err = r.passport.Implied(implied)
	if err != nil {
		return req, err
	}
	if stated := req.Passport.LeafCount; stated != 0 && r.leafCount != 0 && stated != r.leafCount {
		return req, fmt.Errorf("--leaf-count %d contradicts the passport, which has %d", r.leafCount, stated)
	}
	req.Passport.LeafCount = cmp.Or(r.leafCount, req.Passport.LeafCount)
	if r.supersedes != "" {
		id, err := anchor.ParseID(r.supersedes)
		if err != nil {
			return req, fmt.Errorf("--supersedes: %w", err)
		}
		req.Supersedes = &id
	}
	if r.root != "" {
		if req.Root, err = parseRoot(r.root); err != nil {
			return req, fmt.Errorf("--root: %w", err)
		}
	}
	return req, nil
}

func (r *requestFlags) request(ctx context.Context) (request.Request, error) {
	req, err := r.describe()
	switch {
	case err != nil:
		return req, err
	case r.content != contentFlags{}:
		return r.fromContent(ctx, req)
	case r.manifest != "" && r.format.StreamsLog(req.Passport) && !r.bindManifest:
		return r.fromLog(req)
	case r.manifest != "":
		m, err := r.format.ReadFor(r.manifest, req.Passport)
		if err != nil {
			return req, err
		}
		if err := r.heed(m, m.Review(req.Passport)); err != nil {
			return req, err
		}
		return r.fromManifest(req, m)
	case r.root == "":
		return req, errors.New("give --root or --manifest, or else --file, --dir or --checkpoint")
	case r.bindManifest:
		return req, errors.New("--bind-manifest needs --manifest")
	}
	return req, nil
}

// heed stops at any objection to signing the manifest's root, and prints the others.
func (r *requestFlags) heed(m *manifest.Manifest, objections []manifest.Objection) error {
	if r.series != "" && m.LacksLineEnd() {
		objections = append(objections, manifest.Objection{Severity: manifest.Warning, Reason: halfWrittenLine})
	}
	if err := cli.Heed(r.manifest, objections, manifest.Unsignable); err != nil {
		return fmt.Errorf("%w; nothing was sent", err)
	}
	return nil
}

const halfWrittenLine = "its last line has no line feed; if that line is still being written, this head will never fit the log again; " +
	"anchord tail anchors only whole lines"

func (r *requestFlags) fromManifest(req request.Request, m *manifest.Manifest) (request.Request, error) {
	if r.steps = m; req.Series != "" { // a head need not end as a whole list does
		m = m.Prefix(m.Len())
	}
	name := cmp.Or(r.manifest, r.content.dir)
	root, err := m.Root(req.Passport)
	if err != nil {
		return req, fmt.Errorf("%s: %w", name, err)
	}
	if r.root != "" && root != req.Root {
		err = fmt.Errorf("its steps give the root %s, not %s", root, req.Root)
	}
	if err = cmp.Or(err, m.CheckConstruction(req.Passport), m.CheckBinding(req.Passport)); err != nil {
		return req, cli.Failed(fmt.Errorf("%s: %w; nothing was sent", name, err))
	}
	// Heads of one log that shared a scope would be each other's rivals.
	if req.Root, req.Passport.LeafCount = root, m.Len(); req.Series == "" {
		req.Scope = cmp.Or(req.Scope, m.Scope())
	}
	if r.bindManifest {
		d, err := m.Digest()
		req.Passport.ManifestDigest = &d
		return req, err
	}
	return req, nil
}
