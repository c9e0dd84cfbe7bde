package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// bitcoinFlags name the source of block headers, in place of a policy's.
type bitcoinFlags struct {
	rpc, esplora, file string
	margin             string
}

func (b *bitcoinFlags) register(cmd *cobra.Command) {
	b.registerSource(cmd)
	cmd.Flags().StringVar(&b.margin, "bitcoin-margin", "", "`DURATION` to add to a block's time (default 3h)")
}

func (b *bitcoinFlags) registerSource(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&b.rpc, "bitcoin-rpc", "", "take Bitcoin headers from the node at `URL`, which may hold a user and password")
	f.StringVar(&b.esplora, "esplora", "", "take Bitcoin headers from the Esplora API at `URL`")
	f.StringVar(&b.file, "bitcoin-headers", "", "take Bitcoin headers from `FILE`")
	cmd.MarkFlagsMutuallyExclusive("bitcoin-rpc", "esplora", "bitcoin-headers")
}

func (b *bitcoinFlags) source() (policy.HeaderSource, error) {
	location := cmp.Or(b.rpc, b.esplora, b.file)
	flag, kind := "bitcoin-headers", policy.BitcoinHeaders
	switch location {
	case "":
		return policy.HeaderSource{}, nil
	case b.rpc:
		flag, kind = "bitcoin-rpc", policy.BitcoinRPC
	case b.esplora:
		flag, kind = "esplora", policy.Esplora
	}
	source, err := policy.ParseHeaderSource(kind, location)
	if err != nil {
		return source, fmt.Errorf("--%s: %w", flag, err)
	}
	return source, nil
}

func (b *bitcoinFlags) replaceSource(p *policy.Policy) error {
	source, err := b.source()
	p.Headers = cmp.Or(source, p.Headers)
	return err
}

func (b *bitcoinFlags) apply(q *witness.Query) (err error) {
	if b.margin != "" {
		margin, err := time.ParseDuration(b.margin)
		if err != nil || margin < 0 {
			return errors.New(`--bitcoin-margin must be a duration such as "3h" or "90m"`)
		}
		q.BitcoinMargin = &margin
	}
	q.Headers, err = b.source()
	return err
}
