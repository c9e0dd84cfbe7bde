// Package recovery makes a journal of what a damaged one and a back-up have between
// them. It works in files, and changes no journal itself.
package recovery

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

// The files in a recovery's folder.
const (
	// JournalFile is what the journal is to hold, as an export.
	JournalFile = "journal.jsonl"
	// survivorsFile is every record that could be read of the damaged journal.
	survivorsFile = "surviving.jsonl"
	planFile      = "plan.json"
)

const planVersion = 1

// Damage is a journal, and what is known of it before it is read.
type Damage struct {
	Journal *journal.Journal
	Prefix  names.Prefix
	Known   integrity.Loss
	// Furthest is the last record that this daemon knew to be stored.
	Furthest journal.Mark
	Note     integrity.Note
}

// A Plan describes the JournalFile of a folder.
type Plan struct {
	Version int `json:"recovery_version"`
	// At names this recovery in the journal's note.
	At      time.Time `json:"at"`
	Records uint64    `json:"records"`
	// Lost says what the file still lacks. It is empty if that is nothing.
	Lost string `json:"lost,omitzero"`
	// Rewrite is false if the journal already holds just what the file does.
	Rewrite bool `json:"rewrite"`
}

// Prepare writes the records of a recovery into dir. It returns no plan if the
// journal is whole, and the back-up has nothing to add.
func Prepare(ctx context.Context, dir string, damage Damage, backup string) (*Plan, error) {
	if damage.Note.Restoring && backup == "" {
		return nil, integrity.ErrRestoring
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	m := newMerge(damage)
	err := writeFile(filepath.Join(dir, JournalFile), func(merged io.Writer) error {
		if err := m.addBackup(merged, backup); err != nil {
			return err
		}
		return writeFile(filepath.Join(dir, survivorsFile), func(survivors io.Writer) error {
			return m.addSurvivors(ctx, merged, survivors)
		})
	})
	if err != nil {
		return nil, err
	}
	if err := m.checkBackupBelongs(backup); err != nil {
		return nil, err
	}
	if m.loss().Err() == nil && !damage.Note.Restoring && m.fromBackupAlone() == 0 {
		return nil, nil
	}

	plan := &Plan{Version: planVersion, At: damage.Journal.NextRestore(damage.Note), Records: m.records, Lost: m.stillLost()}
	plan.Rewrite = m.holes.Err() != nil || m.fromBackupAlone() > 0
	if plan.Lost != "" || plan.Records == 0 {
		return plan, nil
	}
	fault, err := firstFault(filepath.Join(dir, JournalFile))
	if fault != nil && !m.wasAccepted(fault) {
		plan.Lost = misfit(fault)
	}
	return plan, err
}

// firstFault audits the result, which shows a record that is missing from the middle
// of an anchor's history.
func firstFault(name string) (*trail.Fault, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	audit, err := trail.Audit(f)
	if err != nil {
		return nil, err
	}
	return audit.Fault, nil
}

func misfit(fault *trail.Fault) string {
	return fmt.Sprintf("the records do not fit together at %s", fault)
}

func writeFile(name string, write func(io.Writer) error) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(f)
	return errors.Join(write(buffered), buffered.Flush(), f.Sync(), f.Close())
}

// Commit stores the plan. From then on the folder is to be written to the journal,
// however often that is cut short.
func (p *Plan) Commit(dir string) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return keyfile.Create(filepath.Join(dir, planFile), data)
}

// ReadPlan returns the plan that was committed in dir.
func ReadPlan(dir string) (*Plan, error) {
	name := filepath.Join(dir, planFile)
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var p Plan
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if p.Version > planVersion {
		return nil, fmt.Errorf("%s has version %d; a newer release wrote it", name, p.Version)
	}
	return &p, nil
}
