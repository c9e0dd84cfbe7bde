package recovery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

// ErrBackup is wrapped by errors in the back-up.
var ErrBackup = errors.New("it cannot be used")

// A back-up is the beginning of the journal as it was. So the back-up, followed by
// the surviving records that it lacks, is the journal again, in its order.
type merge struct {
	Damage
	backup map[revision]backupLine
	// forked are the anchors whose surviving records contradict the back-up. Those
	// were written after the loss, by a daemon that did not know of it.
	forked map[anchor.ID]bool

	// holes are the journal's.
	holes integrity.Loss
	gaps  gaps
	head  uint64
	// records counts those written to the result.
	records uint64
	// shared counts the survivors that the back-up has too, and overlapping those
	// that it should have, going by their numbers.
	shared, overlapping uint64
	// foreign counts messages that are no records, and dropped the records of forks.
	foreign, dropped uint64
	hasFurthest      bool
	// lastShared is the number of the last survivor that the back-up has too, and
	// displaced means that some such survivor is on another line there.
	lastShared uint64
	displaced  bool
	// afterRestore means that the back-up has a checkpoint that a restore or recovery made.
	afterRestore bool
	// series is the last that a restore or recovery began, and seriesLine the line
	// of the result at which it did.
	series     string
	seriesLine uint64
}

type backupLine struct {
	number uint64
	digest digest.Digest
}

// A revision names one record of one anchor.
type revision struct {
	id     anchor.ID
	number uint64
}

func revisionOf(r record.Stored) revision { return revision{r.AnchorID, uint64(r.Revision)} }

func newMerge(d Damage) *merge {
	return &merge{Damage: d, backup: map[revision]backupLine{}, forked: map[anchor.ID]bool{}, hasFurthest: d.Furthest.Seq == 0}
}

func (m *merge) addBackup(merged io.Writer, name string) error {
	if name == "" {
		return nil
	}
	f, err := os.Open(name)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBackup, err)
	}
	defer func() { _ = f.Close() }()
	for r, err := range RecordsIn(f) {
		if err != nil {
			return fmt.Errorf("%s: %w: %w; if only its last line is cut, remove that", name, ErrBackup, err)
		}
		if _, repeated := m.backup[revisionOf(r)]; repeated {
			return fmt.Errorf("%s: %w: it has revision %d of %s twice", name, ErrBackup, r.Revision, r.AnchorID)
		}
		m.backup[revisionOf(r)] = backupLine{number: m.records + 1, digest: m.see(r.Bytes)}
		if err := m.keep(merged, r); err != nil {
			return err
		}
		m.gaps.note(m.records, r.Record)
	}
	m.afterRestore = m.series != ""
	return nil
}

// keep writes a record to the result.
func (m *merge) keep(merged io.Writer, r record.Stored) error {
	m.records++
	isCheckpoint := r.Source == record.JournalSource && r.Claim != nil
	if isCheckpoint && r.Claim.Series != m.series && strings.Contains(r.Claim.Series, record.RestoredMark) {
		m.series = r.Claim.Series
		m.seriesLine = m.records
	}
	return writeLine(merged, r)
}

func (m *merge) addSurvivors(ctx context.Context, merged, survivors io.Writer) (err error) {
	m.holes, m.head, err = m.Journal.Salvage(ctx, func(msg integrity.Message) error {
		return m.addSurvivor(merged, survivors, msg)
	})
	return err
}

func (m *merge) addSurvivor(merged, survivors io.Writer, msg integrity.Message) error {
	sum := m.see(msg.Data)
	r, err := wire.Record(m.Prefix, msg.Subject, msg.Data)
	if errors.Is(err, record.ErrNewer) {
		return err
	} else if err != nil {
		m.foreign++
		return nil //nolint:nilerr // as in an export, it is left out
	}
	if err := writeLine(survivors, r); err != nil {
		return err
	}
	if msg.Seq <= uint64(len(m.backup)) {
		m.overlapping++
	} else {
		m.gaps.note(msg.Seq, r.Record)
	}

	backedUp, inBackup := m.backup[revisionOf(r)]
	switch {
	case inBackup && backedUp.digest == sum:
		m.shared++
		m.lastShared = msg.Seq
		m.displaced = m.displaced || backedUp.number != msg.Seq-m.foreign
	case inBackup || m.forked[r.AnchorID]:
		m.forked[r.AnchorID] = true
		m.dropped++
	default:
		return m.keep(merged, r)
	}
	return nil
}

// see returns a message's digest, and notes if it is the furthest that was known.
func (m *merge) see(data []byte) digest.Digest {
	sum := digest.Sum(data)
	if sum == m.Furthest.Digest {
		m.hasFurthest = true
	}
	return sum
}

func writeLine(w io.Writer, r record.Stored) error {
	_, err := fmt.Fprintf(w, "%s\n", r.Bytes)
	return err
}

func (m *merge) checkBackupBelongs(name string) error {
	if m.overlapping > 0 && m.shared == 0 && !m.hasFurthestInBackup() {
		return fmt.Errorf("%s: %w: it shares no record with this journal, so it is a back-up of another", name, ErrBackup)
	}
	// Only an export that follows an accepted loss may fail to fit together.
	if len(m.backup) == 0 || m.afterRestore || m.head == 0 {
		return nil
	}
	fault, err := firstFault(name)
	if fault != nil {
		err = fmt.Errorf("%s: %w: it is not a whole export, as %s", name, ErrBackup, misfit(fault))
	}
	return err
}

// wasAccepted reports whether a fault of the result is the gap of a loss that an operator
// has accepted before. No other fault can precede a new series, unless the back-up was changed.
func (m *merge) wasAccepted(fault *trail.Fault) bool {
	return m.head > 0 && m.backupLinesUp() && uint64(fault.Line) < m.seriesLine
}

// backupLinesUp reports whether the back-up's lines have the journal's numbers. To accept a
// loss numbers the records anew, so that cannot be known of a back-up from before the last series.
func (m *merge) backupLinesUp() bool {
	return !m.displaced && m.seriesLine <= uint64(len(m.backup))
}

// hasFurthestInBackup tells a back-up of a journal that was wholly replaced from a
// back-up of another journal.
func (m *merge) hasFurthestInBackup() bool {
	for _, line := range m.backup {
		if line.digest == m.Furthest.Digest {
			return true
		}
	}
	return false
}

// loss includes what a restore that was cut short had yet to write.
func (m *merge) loss() integrity.Loss {
	loss := m.holes.With(m.Known)
	if m.Note.Expected > m.head {
		loss = loss.With(integrity.LossOf(m.head+1, m.Note.Expected))
	}
	return loss
}

func (m *merge) fromBackupAlone() uint64 { return uint64(len(m.backup)) - m.shared }

// stillLost says what the result lacks.
func (m *merge) stillLost() string {
	var reasons []string
	if missing := m.missing(); missing != "" {
		reasons = append(reasons, missing+m.gaps.describe(m.loss().Last()))
	}
	if m.dropped > 0 {
		reasons = append(reasons, fmt.Sprintf("%d records contradict the back-up, and are left out", m.dropped))
	}
	return strings.Join(reasons, "; ")
}

// missing goes by the journal's numbers.
func (m *merge) missing() string {
	beyondBackup := m.loss().After(uint64(len(m.backup)) + m.foreign)
	once := max(m.head, m.loss().Last())
	switch {
	case beyondBackup.Err() != nil && len(m.backup) == 0:
		return beyondBackup.String()
	case beyondBackup.Err() != nil:
		return fmt.Sprintf("%s, and the back-up ends at record %d", beyondBackup, len(m.backup))
	case len(m.backup) > 0 && !m.backupLinesUp() && m.loss().Last() > m.lastShared:
		return fmt.Sprintf("%s, and the back-up may lack that, since it was changed, or is from before the last restore or accepted loss",
			m.loss().After(m.lastShared))
	case m.loss().Err() != nil && (m.records+m.foreign < once || !m.hasFurthest):
		return fmt.Sprintf("%s, and the back-up lacks some of that", m.loss())
	}
	return ""
}

// RecordsIn reads an exported journal.
func RecordsIn(r io.Reader) iter.Seq2[record.Stored, error] {
	return func(yield func(record.Stored, error) bool) {
		for line, err := range trail.Lines(r) {
			var stored record.Stored
			if err == nil {
				if stored, err = record.ParseLine(line.Bytes); err != nil {
					err = fmt.Errorf("line %d: %w", line.Number, err)
				}
			}
			if !yield(stored, err) {
				return
			}
		}
	}
}
