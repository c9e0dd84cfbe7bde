package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

type submitFlags struct {
	clientFlags
	request      requestFlags
	source, save string
	wait         bool
	timeout      time.Duration
}

func submitCommand() *cobra.Command {
	var flags submitFlags
	cmd := &cobra.Command{
		Use:   "submit [ROOT|FILE]",
		Short: "Ask for a root, a file or a folder to be anchored",
		Long: `Ask for a root to be anchored, and print its record. To repeat this is safe.

With --construction or --passport, the argument is a root, or a manifest from
which the root, the leaf count and the scope are taken. Without flags that
describe a request, FILE or standard input holds a JSON request, or an array of
them. If NATS is up and the daemon is not, the request is queued for it. A bad
request that holds a manifest or other data is refused here, and is not sent.

--file, --dir and --checkpoint need no construction. A folder's links and special
files are left out, and named. A checkpoint is anchored only if the log signed
it, and its origin is the series. For a log that grows, see "anchord tail".

With --migrate-from, the manifest is anchored under an old construction too, and
the new anchor supersedes the old. Both stay good until "anchord retire".

A rejection exits 1. With --wait, the exit code is 0 once every anchor is
complete, 1 if one cannot become so, and 3 if time runs out.`,
		Example: `  anchord submit --manifest workflow.json --construction aer1/receipt-id-v0 --wait
  anchord submit --dir release/ --scope release/1.4 --list release.sums
  anchord submit --file report.pdf
  anchord submit --root 7c4817ca… --construction rfc6962 --source billing --scope run/17
  anchord submit workflow.json --migrate-from aer1/receipt-id-v0 --construction aer1/seq-receipt-hash
  anchord submit --source billing < requests.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := anchor.ParseSource(flags.producer(cmd, flags.source))
			if err != nil {
				return err
			}
			if flags.timeout <= 0 {
				return errors.New("--timeout must be more than zero")
			}
			if err := flags.resolveSupersedes(cmd.Context()); err != nil {
				return err
			}
			flags.request.isEmptyList = cmd.Flags().Changed("leaf-count") && flags.request.leafCount == 0
			message, err := flags.request.message(cmd.Context(), source, args)
			if err == nil && flags.save != "" {
				if err = cli.Vacant(flags.save); flags.request.migrateFrom == "" && len(request.Parse(string(source), message)) > 1 {
					err = errors.New("--save keeps one anchor, so give one request")
				}
			}
			if err != nil {
				return err
			}
			message, withheld := screen(source, message)
			if message == nil && withheld != nil {
				return withheld
			}
			return errors.Join(withheld, flags.with(func(c *client.Client) error { return flags.submit(cmd.Context(), c, source, message) }))
		},
	}
	flags.register(cmd)
	flags.request.register(cmd)
	cmd.Flags().StringVar(&flags.source, "source", "cli", "public `NAME` of the producer; part of the claim")
	cmd.Flags().StringVar(&flags.save, "save", "", "also write a bundle, with any manifest, to a new `FILE`")
	cmd.Flags().BoolVar(&flags.wait, "wait", false, "wait until complete")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", time.Minute, "how long to wait")
	return cmd
}

func (f submitFlags) submit(ctx context.Context, c *client.Client, source anchor.Source, message []byte) error {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	records, err := c.SubmitJSON(ctx, source, message)
	if errors.Is(err, client.ErrNoDaemon) {
		records, err = enqueue(ctx, c, source, message)
	}
	if err != nil {
		return callError(err)
	}
	if (f.wait || f.save != "") && f.isTenantsAccount(ctx, c, records) {
		f.tenant = string(source)
		return f.with(func(c *client.Client) error { return f.report(ctx, c, records) })
	}
	return f.report(ctx, c, records)
}

// isTenantsAccount reports whether the account is a tenant's although --tenant was left out:
// the daemon has just answered it, and yet does not answer the operator's call.
func (f submitFlags) isTenantsAccount(ctx context.Context, c *client.Client, records []client.Record) bool {
	if f.tenant != "" || len(records) == 0 || records[0].Revision == 0 {
		return false
	}
	_, err := c.Status(ctx, records[0].AnchorID)
	return errors.Is(err, client.ErrNoDaemon)
}

// report waits if it is to, and then prints and saves the records.
func (f submitFlags) report(ctx context.Context, c *client.Client, records []client.Record) (err error) {
	if f.wait {
		awaitAll(ctx, c, records)
	}

	form := view.Record
	if len(records) > 1 {
		form = view.RecordLine
	}
	for _, r := range records {
		switch {
		case r.Revision > 0:
			f.print(r, form)
		case f.json:
			cli.Stdout.Line(`{"anchor_id":"%s","queued":true}`, r.AnchorID)
		default:
			cli.Stdout.Line("queued    %s", r.AnchorID)
		}
	}
	if len(records) == 1 { // a search for each of many would slow the array
		warnOfRivals(ctx, c, records)
		warnOfChangedScope(ctx, c, records[0])
	}
	if f.save != "" { // also after a wait that ran out, and of a migration, the successor
		err = f.saveBundle(context.WithoutCancel(ctx), c, records[len(records)-1])
	}
	return cmp.Or(f.verdict(records), err)
}

// enqueue returns, for each request, a stand-in for the record that it will
// get: revision 0, with its id, and the fault if it will be rejected.
func enqueue(ctx context.Context, c *client.Client, source anchor.Source, message []byte) ([]client.Record, error) {
	ids, err := c.Enqueue(ctx, source, message)
	if err != nil {
		return nil, notTaken(string(source), err)
	}
	cli.Stderr.Line("The daemon is not running. The request is stored, and will be taken when it starts.")
	records := make([]client.Record, len(ids))
	for i, item := range request.Parse(string(source), message) {
		records[i].AnchorID = ids[i]
		if item.Fault != nil {
			records[i].State, records[i].Error = record.Rejected, item.Fault
		}
	}
	return records, nil
}

// awaitAll replaces each unfinished record by the last that is seen in time.
func awaitAll(ctx context.Context, c *client.Client, records []client.Record) {
	var wg sync.WaitGroup
	for i, r := range records {
		if r.State != record.Complete && r.Obstacle() == nil {
			wg.Go(func() {
				// Whatever ended the wait, the record says how far it got.
				if latest, _ := c.Wait(ctx, r.AnchorID); latest.Revision > r.Revision {
					records[i] = latest
				}
			})
		}
	}
	wg.Wait()
}

func (f submitFlags) verdict(records []client.Record) (err error) {
	for i, r := range records {
		which := ""
		if len(records) > 1 {
			which = fmt.Sprintf("request at index %d: ", i)
		}
		switch {
		case r.State == record.Rejected:
			return cli.Failed(fmt.Errorf("%srejected: %w", which, r.Error))
		case r.Obstacle() != nil:
			return cli.Failed(fmt.Errorf("%scannot become complete: %w", which, r.Obstacle()))
		case f.wait && r.State != record.Complete && err == nil:
			err = cli.Unsettled(fmt.Errorf("%snot complete after %s; it is stored, and anchord status shows what it waits for", which, f.timeout))
		}
	}
	return err
}
