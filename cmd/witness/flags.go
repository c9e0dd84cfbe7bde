package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/tiles"
	"github.com/nostranchor/nostr-anchor/witness/watch"
)

// trustFlags say whom the auditor trusts and asks.
type trustFlags struct {
	relays, signers []string
	policy, source  string
	claims          string
	quorum          int
	timeout         time.Duration
}

func (t *trustFlags) register(cmd *cobra.Command) {
	t.registerNames(cmd)
	t.registerSearch(cmd)
}

// registerNames adds the flags that name signers and relays.
func (t *trustFlags) registerNames(cmd *cobra.Command) {
	f := cmd.Flags()
	f.Var((*cli.List)(&t.relays), "relay", "`URL` of a relay to ask; repeat for more")
	f.Var((*cli.List)(&t.signers), "signer", "public `KEY` of a signer, as hex or npub; repeat for more")
	t.registerPolicy(cmd)
}

func (t *trustFlags) registerPolicy(cmd *cobra.Command) {
	t.timeout = witness.DefaultTimeout
	cmd.Flags().StringVar(&t.policy, "policy", "", "TOML `FILE` that names signers, relays, the quorum and what must pass")
}

func (t *trustFlags) registerSearch(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&t.source, "source", "", "keep to the claims of the source `NAME`")
	f.DurationVar(&t.timeout, "timeout", witness.DefaultTimeout, "how long to wait for the relays")
}

func (t *trustFlags) registerClaims(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.claims, "claims", "", "`FILE` from anchord export --claims, which shows the members of batches")
}

func (t *trustFlags) apply(q *witness.Query) (err error) {
	q.Quorum, q.Source, q.Timeout = t.quorum, anchor.Source(t.source), t.timeout
	if t.source != "" {
		if err := q.Source.Validate(); err != nil {
			return err
		}
	}
	if t.timeout <= 0 {
		return errors.New("--timeout must be more than zero")
	}
	if q.Relays, err = parseEach("relay", t.relays, relay.ParseURL); err != nil {
		return err
	}
	if q.Signers, err = parseEach("signer", t.signers, relay.ParsePublicKey); err != nil {
		return err
	}
	if q.Policy, err = readOptional(t.policy, policy.Read); err != nil {
		return err
	}
	q.Claims, err = readClaims(t.claims)
	return err
}

// maxRefusalsShown keeps a file of something else from filling the terminal.
const maxRefusalsShown = 20

// readClaims names each list that it refuses, and goes on without it.
func readClaims(name string) (*claims.Lists, error) {
	lists, err := readOptional(name, func(r io.Reader) (*claims.Lists, error) { return claims.Read(r, name) })
	refused := lists.Refused()
	for _, reason := range refused[:min(len(refused), maxRefusalsShown)] {
		cli.Stderr.Line("a claims list was refused: %v", reason)
	}
	if len(refused) > maxRefusalsShown {
		cli.Stderr.Line("and so were %d more, the last at %v", len(refused)-maxRefusalsShown, refused[len(refused)-1])
	}
	return lists, err
}

// parseEach names a bad value by its place, since it may hold a secret.
func parseEach[T any](flag string, values []string, parse func(string) (T, error)) ([]T, error) {
	parsed := make([]T, len(values))
	for i, value := range values {
		var err error
		if parsed[i], err = parse(value); err != nil {
			return nil, fmt.Errorf("--%s number %d: %w", flag, i+1, err)
		}
	}
	return parsed, nil
}

func readOptional[T any](name string, read func(io.Reader) (*T, error)) (*T, error) {
	if name == "" {
		return nil, nil
	}
	return cli.Read(name, read)
}

// queryFlags describe a whole check.
type queryFlags struct {
	trust                     trustFlags
	evidence                  evidenceFlags
	bitcoin                   bitcoinFlags
	scope, series, tiles      string
	before, tsaRoots, archive string
	require, watchers         []string
	watcherQuorum             int
	useHints, offline, reveal bool
}

// register adds the flags. Under a policy alone, none may loosen it.
func (c *queryFlags) register(cmd *cobra.Command, policyAlone bool) {
	f := cmd.Flags()
	c.evidence.register(cmd)
	f.StringVar(&c.scope, "scope", "", "check the anchor whose scope is `TEXT`; with a target, require that scope")
	f.StringVar(&c.series, "series", "", "check every head of the series `NAME`; with a target, require that series")
	f.StringVar(&c.tiles, "tiles", "", "with --series, take proofs between its heads from the tiled log at `URL|DIR`")
	f.BoolVar(&c.offline, "offline", false, "ask no relay")
	f.BoolVar(&c.reveal, "reveal", false, "show payloads and principals")
	f.StringVar(&c.before, "before", "", "require proof that it existed by `TIME`: RFC 3339, Unix seconds, or the start of a date in UTC")
	f.StringVar(&c.archive, "archive", "", "also take signed events from a watcher's `DIR`")
	c.trust.registerSearch(cmd)
	c.trust.registerClaims(cmd)
	if policyAlone {
		c.trust.registerPolicy(cmd)
		return
	}
	c.trust.registerNames(cmd)
	f.Var((*cli.List)(&c.watchers), "watcher", "public `KEY` of a watcher whose observations you trust; repeat for more")
	f.IntVar(&c.watcherQuorum, "watcher-quorum", 0, "`N` watchers must agree (default 1)")
	f.StringVar(&c.tsaRoots, "tsa-roots", "", "`FILE` of certificates under which you trust time-stamp authorities")
	c.bitcoin.register(cmd)
	f.IntVar(&c.trust.quorum, "quorum", 0, "`N` independent relays must serve the event (default a majority)")
	f.Var((*cli.List)(&c.require), "require", "`FINDINGS` that must pass (default signature,signer,witnessed, and those that you gave evidence for)")
	f.BoolVar(&c.useHints, "use-hints", false, "also ask, and count, the relays that the target suggests")
}

// base returns the query without a target.
func (c *queryFlags) base(cmd *cobra.Command) (q witness.Query, err error) {
	for name, n := range map[string]int{"quorum": c.trust.quorum, "watcher-quorum": c.watcherQuorum} {
		if cmd.Flags().Changed(name) && n < 1 {
			return q, fmt.Errorf("--%s must be at least 1", name)
		}
	}
	if _, err := witness.ParseQuestions(c.require); err != nil {
		return q, fmt.Errorf("--require: %w", err)
	}
	q.Offline, q.Reveal = c.offline, c.reveal
	err = cmp.Or(c.trust.apply(&q), c.applyTime(&q), c.bitcoin.apply(&q), c.applyTiles(&q))
	if err != nil {
		return q, err
	}
	err = c.evidence.apply(cmd.Context(), &q)
	return q, err
}

func (c *queryFlags) applyTiles(q *witness.Query) (err error) {
	switch {
	case c.tiles == "":
		return nil
	case c.series == "":
		return errors.New("--tiles joins the heads of a series, so give --series too")
	}
	q.Tiles, err = tiles.Open(c.tiles)
	if err != nil {
		return fmt.Errorf("--tiles: %w", err)
	}
	return nil
}

func (c *queryFlags) applyTime(q *witness.Query) (err error) {
	q.WatcherQuorum = c.watcherQuorum
	if c.archive != "" {
		q.Archive = watch.Events(c.archive)
	}
	if q.Before, err = cli.Time("before", c.before, policy.ParseTime); err != nil {
		return err
	}
	if q.Watchers, err = parseEach("watcher", c.watchers, relay.ParsePublicKey); err == nil && c.tsaRoots != "" {
		q.TSARoots, err = cli.Read(c.tsaRoots, stamp.ReadRoots)
	}
	return err
}

func (c *queryFlags) query(cmd *cobra.Command, args []string) (q witness.Query, err error) {
	if q, err = c.base(cmd); err != nil {
		return q, err
	}
	named := c.scope != "" || c.series != ""
	switch {
	case len(args) == 1:
		q.Target, err = readTarget(args[0])
	case len(args) == 0 && !named && namesRoot(q):
		q.Target, err = targetOfEvidence(q)
	case len(args) > 1 || !named || c.scope != "" && c.series != "":
		err = errors.New("give one target, or --scope or --series in its place, or --file or --dir; each relay needs its own --relay")
	}
	q.Target = q.Target.WithScope(c.scope).WithSeries(c.series)
	if c.useHints {
		_, named := q.Named()
		q.Relays = slices.Concat(named, q.Target.Hints())
	}
	return q, err
}

// applyRequire puts the findings of --require in place of those that the query required.
func (c *queryFlags) applyRequire(r *witness.Report, q witness.Query) {
	named, _ := witness.ParseQuestions(c.require) // base refuses a bad name
	if len(named) == 0 {
		return
	}
	// To ask "by when?" and then not need the answer would be a trap.
	if !q.Before.IsZero() && !slices.Contains(named, witness.Time) {
		named = append(named, witness.Time)
	}
	r.Required = named
}

func readTarget(arg string) (witness.Target, error) {
	_, notHex := digest.Parse(arg)
	if _, err := os.Stat(arg); arg == "-" || err == nil && notHex != nil {
		return cli.Read(arg, witness.ReadTarget)
	}
	target, err := witness.ParseTarget(arg)
	if err == nil {
		return target, nil
	}
	if _, notShortened := digest.ParsePrefix(arg); notShortened == nil {
		return target, fmt.Errorf("the target %w; the operator's `anchord status` shows the whole one", err)
	}
	if strings.ContainsAny(arg, "./") && !strings.Contains(arg, "://") {
		return cli.Read(arg, witness.ReadTarget)
	}
	return target, fmt.Errorf("the target is neither a file nor an id: %w", err)
}
