package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// exampleWorkflow is the public AER-1 workflow that had two honest roots.
//
//go:embed example-workflow.json
var exampleWorkflow []byte

func demoCommand() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Anchor and check an example, all on this machine",
		Long: `Run the real daemon, an embedded NATS server and three relays on free loopback
ports; anchor an example workflow; check it as an auditor would; and clean up.`,
		Example: "  anchord demo --keep",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return cli.Failed(withStage(cli.UntilSignal(cmd.Context()), func(ctx context.Context, s *stage) error {
				anchored, err := s.perform(ctx)
				if err == nil && keep {
					s.suggest(anchored)
					<-ctx.Done()
				}
				return err
			}))
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "keep running afterwards, and print commands to try")
	return cmd
}

func heading(format string, args ...any) {
	cli.Stdout.Line("")
	cli.Stdout.Line("== "+format, args...)
	cli.Stdout.Line("")
}

func (s *stage) perform(ctx context.Context) (record.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cli.Stdout.Line("anchord, NATS, three relays and a watcher are running on loopback. All three relays must serve an anchor.")
	cli.Stdout.Line("They are this program's own, so they are no outside witnesses.")

	steps, err := manifest.Read(bytes.NewReader(exampleWorkflow))
	if err != nil {
		return record.Record{}, err
	}
	anchored, err := s.anchor(ctx, steps)
	if err != nil {
		return anchored, err
	}
	heading("3. An auditor asks the relays about the root")
	if err := s.check(ctx, anchored, nil); err != nil {
		return anchored, err
	}
	heading("4. The auditor asks again, with the workflow's steps in hand and a watcher to trust")
	return anchored, s.check(ctx, anchored, steps)
}

// anchor shows each confirmation until the anchor is complete. The relay that
// is down returns once the other two have served the event.
func (s *stage) anchor(ctx context.Context, steps *manifest.Manifest) (last record.Record, err error) {
	req := request.Request{Scope: steps.Scope()}
	if req.Passport, err = anchor.BuiltIn(anchor.AER1ReceiptID); err != nil {
		return last, err
	}
	req.Passport.LeafCount = steps.Len()
	if req.Root, err = steps.Root(req.Passport); err != nil {
		return last, err
	}

	heading("1. Anchor workflow %s while one relay is down", req.Scope)
	following, done := context.WithCancelCause(ctx)
	defer done(nil)
	submit := func() {
		if _, err := s.client.Submit(ctx, "demo", req); err != nil {
			done(err)
		}
	}
	err = s.client.Follow(following, client.FollowOptions{Ready: submit}, func(r client.Record) error {
		view.RecordLine(r.Record)
		if last = r.Record; r.State == record.Complete {
			done(nil)
		} else if r.Policy.Count(r.Relays) == len(s.relays)-1 && s.down != nil {
			heading("2. Bring %s up; the daemon finishes by itself", s.down.URL())
			s.down.SetOnline(true)
			s.down = nil
		}
		return nil
	})
	if last.State != record.Complete {
		return last, fmt.Errorf("the anchor did not complete: %w", cmp.Or(err, context.Cause(following)))
	}
	return last, err
}

func (s *stage) check(ctx context.Context, anchored record.Record, steps *manifest.Manifest) error {
	target, err := witness.ParseTarget(anchored.Claim.Root.String())
	if err != nil {
		return err
	}
	q := witness.Query{Target: target, Signers: []relay.PublicKey{s.info.Signer}, Relays: s.info.Relays, Manifest: steps}
	if steps != nil {
		q.Watchers, q.Before = []relay.PublicKey{s.watcher.Public()}, time.Now().UTC().Add(time.Minute).Truncate(time.Second)
	}
	report, err := witness.Check(ctx, q)
	// The watcher's observation may still be on its way.
	for err == nil && ctx.Err() == nil && steps != nil && report.ExistedBy.IsZero() {
		time.Sleep(20 * time.Millisecond)
		report, err = witness.Check(ctx, q)
	}
	if err != nil {
		return err
	}
	view.Report(report)
	if report.Meets(q.Required()...) != witness.Pass {
		return errors.New("the check did not pass")
	}
	return nil
}

func (s *stage) suggest(anchored record.Record) {
	// Suggest the programs in the way that this one was started.
	dir, _ := filepath.Split(os.Args[0])
	if strings.Contains(dir, "go-build") {
		dir = "go run ./cmd/"
	}
	var relays []string
	for _, url := range s.info.Relays {
		relays = append(relays, url.String())
	}
	daemon := "--nats " + s.info.NATSURL
	trust := fmt.Sprintf("--signer %s --watcher %s --relay %s", s.info.Signer, s.watcher, strings.Join(relays, ","))

	heading("Still running. In another terminal, try:")
	line := cli.Stdout.Line
	line("%sanchord status %s %s", dir, anchored.Claim.Root, daemon)
	line("%switness check %s --manifest %s %s", dir, anchored.Claim.Root, s.manifest, trust)
	line("%sanchord submit %s --construction %s --source demo --wait %s", dir, s.manifest, anchor.AER1SeqReceiptHash, daemon)
	line("%switness check --scope %s %s", dir, anchored.Claim.Scope, trust)
	line("%sanchord follow --durable mine %s", dir, daemon)
	line("")
	line("The third anchors the same steps under another leaf rule, so the fourth then finds two roots.")
	line("The status page is at %s", s.info.HTTPURL)
	line("Ctrl-C stops the demo and removes its files.")
}
