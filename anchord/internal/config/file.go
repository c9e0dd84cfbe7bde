package config

import "fmt"

// A value is whatever a key was given, or nil. The decoder is not given the settings'
// own types, since it would pass over the UnmarshalText of any that is a string or an
// integer underneath.
type value any

// file is a configuration as it is written.
type file struct {
	DataDir        value `toml:"data_dir"`
	KeyFile        value `toml:"key_file"`
	PassphraseFile value `toml:"passphrase_file"`
	Quorum         value `toml:"quorum"`
	Require        value `toml:"require"`

	Signer struct {
		BunkerFile value `toml:"bunker_file"`
		PublicKey  value `toml:"public_key"`
	} `toml:"signer"`
	NATS natsTable `toml:"nats"`
	HTTP struct {
		Listen value `toml:"listen"`
		Hosts  value `toml:"hosts"`
	} `toml:"http"`
	API struct {
		Listen  value         `toml:"listen"`
		TLSCert value         `toml:"tls_cert"`
		TLSKey  value         `toml:"tls_key"`
		Clients []clientTable `toml:"clients"`
	} `toml:"api"`
	LocalRelay struct {
		Listen value `toml:"listen"`
	} `toml:"local_relay"`
	Relays []relayTable `toml:"relays"`
	Inputs []inputTable `toml:"inputs"`
	Reread struct {
		Interval value `toml:"interval"`
		Rate     value `toml:"rate"`
	} `toml:"reread"`
	Checkpoint struct {
		Interval value `toml:"interval"`
	} `toml:"checkpoint"`
	Batch struct {
		Window  value `toml:"window"`
		Except  value `toml:"except"`
		Records value `toml:"records"`
	} `toml:"batch"`
	TSA struct {
		URL  value `toml:"url"`
		Rate value `toml:"rate"`
	} `toml:"tsa"`
	OTS struct {
		Calendars   value `toml:"calendars"`
		UpgradeFrom value `toml:"upgrade_from"`
		Window      value `toml:"window"`
	} `toml:"ots"`
}

// settings pairs each key outside the arrays of tables with its place in c. Each of
// them has a variable too.
func (f *file) settings(c *Config) []setting {
	const calendars = `["https://calendar.example"]`
	return []setting{
		{"data_dir", f.DataDir, path{&c.DataDir}},
		{"key_file", f.KeyFile, path{&c.KeyFile}},
		{"passphrase_file", f.PassphraseFile, path{&c.PassphraseFile}},
		{"quorum", f.Quorum, parsed{&c.Quorum}},
		{"require", f.Require, parsed{&c.Require}},
		{"signer.bunker_file", f.Signer.BunkerFile, path{&c.Signer.BunkerFile}},
		{"signer.public_key", f.Signer.PublicKey, parsed{&c.Signer.PublicKey}},

		{"nats.url", f.NATS.URL, parsed{&c.NATS.URL}},
		{"nats.listen", f.NATS.Listen, parsed{&c.NATS.Listen}},
		{"nats.sync", f.NATS.Sync, parsed{&c.NATS.Sync}},
		{"nats.replicas", f.NATS.Replicas, parsed{&c.NATS.Replicas}},
		{"nats.max_bytes", f.NATS.MaxBytes, parsed{&c.NATS.MaxBytes}},
		{"nats.token", f.NATS.Token, plain{&c.NATS.Token}},
		{"nats.user", f.NATS.User, plain{&c.NATS.User}},
		{"nats.password", f.NATS.Password, plain{&c.NATS.Password}},
		{"nats.credentials_file", f.NATS.CredentialsFile, path{&c.NATS.CredentialsFile}},
		{"nats.tls_ca", f.NATS.TLSCA, path{&c.NATS.TLSCA}},
		{"nats.tls_cert", f.NATS.TLSCert, path{&c.NATS.TLSCert}},
		{"nats.tls_key", f.NATS.TLSKey, path{&c.NATS.TLSKey}},
		{"nats.prefix", f.NATS.Prefix, parsed{&c.NATS.Prefix}},
		{"nats.domain", f.NATS.Domain, parsed{&c.NATS.Domain}},
		{"nats.roots_stream", f.NATS.RootsStream, parsed{&c.NATS.RootsStream}},
		{"nats.journal_stream", f.NATS.JournalStream, parsed{&c.NATS.JournalStream}},
		{"nats.dead_letter_stream", f.NATS.DeadLetterStream, parsed{&c.NATS.DeadLetterStream}},
		{"nats.dead_letter_ttl", f.NATS.DeadLetterTTL, parsed{&c.NATS.DeadLetterTTL}},

		{"http.listen", f.HTTP.Listen, parsed{&c.HTTP.Listen}},
		{"http.hosts", f.HTTP.Hosts, listOf(&c.HTTP.Hosts, `["anchors.example"]`)},
		{"api.listen", f.API.Listen, parsed{&c.API.Listen}},
		{"api.tls_cert", f.API.TLSCert, path{&c.API.TLSCert}},
		{"api.tls_key", f.API.TLSKey, path{&c.API.TLSKey}},
		{"local_relay.listen", f.LocalRelay.Listen, parsed{&c.LocalRelay.Listen}},

		{"reread.interval", f.Reread.Interval, parsed{&c.Reread.Interval}},
		{"reread.rate", f.Reread.Rate, parsed{&c.Reread.Rate}},
		{"checkpoint.interval", f.Checkpoint.Interval, parsed{&c.Checkpoint.Interval}},
		{"batch.window", f.Batch.Window, parsed{&c.Batch.Window}},
		{"batch.except", f.Batch.Except, listOf(&c.Batch.Except, `["ledger"]`)},
		{"batch.records", f.Batch.Records, parsed{&c.Batch.Records}},
		{"tsa.url", f.TSA.URL, parsed{&c.TSA.URL}},
		{"tsa.rate", f.TSA.Rate, parsed{&c.TSA.Rate}},
		{"ots.calendars", f.OTS.Calendars, listOf(&c.OTS.Calendars, calendars)},
		{"ots.upgrade_from", f.OTS.UpgradeFrom, listOf(&c.OTS.UpgradeFrom, calendars)},
		{"ots.window", f.OTS.Window, parsed{&c.OTS.Window}},
	}
}

type natsTable struct {
	URL              value `toml:"url"`
	Listen           value `toml:"listen"`
	Sync             value `toml:"sync"`
	Replicas         value `toml:"replicas"`
	MaxBytes         value `toml:"max_bytes"`
	Token            value `toml:"token"`
	User             value `toml:"user"`
	Password         value `toml:"password"`
	CredentialsFile  value `toml:"credentials_file"`
	TLSCA            value `toml:"tls_ca"`
	TLSCert          value `toml:"tls_cert"`
	TLSKey           value `toml:"tls_key"`
	Prefix           value `toml:"prefix"`
	Domain           value `toml:"domain"`
	RootsStream      value `toml:"roots_stream"`
	JournalStream    value `toml:"journal_stream"`
	DeadLetterStream value `toml:"dead_letter_stream"`
	DeadLetterTTL    value `toml:"dead_letter_ttl"`
}

type relayTable struct {
	URL      value `toml:"url"`
	Operator value `toml:"operator"`
	Rate     value `toml:"rate"`
}

func (t relayTable) settings(r *Relay) []setting {
	return []setting{
		{"url", t.URL, parsed{&r.URL}},
		{"operator", t.Operator, plain{&r.Operator}},
		{"rate", t.Rate, parsed{&r.Rate}},
	}
}

type clientTable struct {
	Source    value `toml:"source"`
	TokenHash value `toml:"token_sha256"`
	Rate      value `toml:"rate"`
}

func (t clientTable) settings(c *Client) []setting {
	return []setting{
		{"source", t.Source, parsed{&c.Source}},
		{"token_sha256", t.TokenHash, parsed{&c.TokenHash}},
		{"rate", t.Rate, parsed{&c.Rate}},
	}
}

type inputTable struct {
	Subject      value `toml:"subject"`
	Stream       value `toml:"stream"`
	Source       value `toml:"source"`
	Passport     value `toml:"passport"`
	Root         value `toml:"root"`
	RootEncoding value `toml:"root_encoding"`
	Size         value `toml:"size"`
	Scope        value `toml:"scope"`
}

func (t inputTable) settings(in *Input) []setting {
	return []setting{
		{"subject", t.Subject, plain{&in.Subject}},
		{"stream", t.Stream, parsed{&in.Stream}},
		{"source", t.Source, plain{(*string)(&in.Source)}},
		{"passport", t.Passport, &in.Passport},
		{"root", t.Root, parsed{&in.Root}},
		{"root_encoding", t.RootEncoding, parsed{&in.RootEncoding}},
		{"size", t.Size, parsed{&in.Size}},
		{"scope", t.Scope, parsed{&in.Scope}},
	}
}

// tableSettings makes an element of list for each table of an array, and returns the
// settings of them all, with keys such as "relays[2].url".
func tableSettings[T any, Table interface{ settings(*T) []setting }](key string, tables []Table, list *[]T) (all []setting) {
	*list = make([]T, len(tables))
	for i, table := range tables {
		for _, s := range table.settings(&(*list)[i]) {
			s.key = fmt.Sprintf("%s[%d].%s", key, i+1, s.key)
			all = append(all, s)
		}
	}
	return all
}
