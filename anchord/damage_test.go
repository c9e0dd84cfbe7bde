package anchord_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

var damages = flag.Int("damages", 24, "damaged data directories to start in TestRandomDamage")

// A specimen is a stopped daemon's data directory, and what is true of it.
type specimen struct {
	dir, config string
	roots       int
	tokens      []string // one for each of spent
	states      map[record.State]uint64
	// export is the whole journal, and backup a file that holds it.
	export []byte
	backup string
	events []string // the id of each root's event
}

// spent are the roots whose tokens are redeemed: one of each mode.
var spent = []int{1, 25, 45}

// subscription hears of each anchor once.
var subscription = client.FollowOptions{Durable: "billing", States: []record.State{record.Pending}}

// newSpecimen spreads the journal over several of the server's block files.
func newSpecimen(t *testing.T) specimen {
	s := specimen{config: "reread.interval = '0s'\n" + relays(honest(t)), roots: 60}
	r := start(t, s.config)
	// A server sizes the blocks by the stream's limit, as it is when the server starts.
	limit := func(maxBytes int64) {
		cfg := r.stream(r.journal).CachedInfo().Config
		cfg.MaxBytes = maxBytes
		cfg.Discard = jetstream.DiscardNew
		must(must(jetstream.New(r.nc)).UpdateStream(t.Context(), cfg))
	}
	// A third of the roots are anchored in each mode.
	for third, mode := range []string{"", batching, compact} {
		used := r.stream(r.journal).CachedInfo().State.Bytes
		limit(int64(max(used, 100_000)))
		r.restart(mode + s.config)
		limit(-1)
		step := []int{1, 4, 4}[third]
		for n := third * s.roots / 3; n < (third+1)*s.roots/3; n += step {
			r.submit(requestsFor(n, n+step))
			for i := range step {
				s.events = append(s.events, r.await(idOf(n+i), "complete served").Event.ID)
			}
		}
	}
	for _, n := range spent {
		token, _, err := r.Use(t.Context(), idOf(n), "pay", time.Hour)
		must(r.Redeem(t.Context(), idOf(n), "pay", must(token, err)))
		s.tokens = append(s.tokens, token)
	}
	// The queue, the dead letters and a subscriber's place get something to lose too.
	must(r.Enqueue(t.Context(), "app", []byte(requestFor(0))))
	must(r.Enqueue(t.Context(), "app", []byte("no request")))
	r.awaitEmptyQueue()
	r.expectFollowed(subscription, idOf(0), idOf(1))
	s.states = r.awaitScan().States
	_, s.export = r.export()
	s.backup = tempFile(t, s.export)
	r.audit()
	r.stop()
	s.dir = r.dataFile("")
	return s
}

// copyTo gives a rig a copy of the data directory. The rig's clock is ahead, so an
// event that is signed anew differs from the first.
func (s specimen) copyTo(t *testing.T) *rig {
	r := newRig(t, s.config)
	must(0, os.CopyFS(r.dataFile(""), os.DirFS(s.dir)))
	must(0, os.Chmod(r.dataFile("key"), 0o600))
	r.now = func() time.Time { return time.Now().Add(time.Minute) }
	return r
}

// files lists those that are not empty. The key has tests of its own.
func (s specimen) files() (blocks, others []string) {
	must(0, fs.WalkDir(os.DirFS(s.dir), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || d.IsDir() || name == "key" || must(d.Info()).Size() == 0:
		case strings.Contains(name, "/ANCHORD_JOURNAL/") && strings.HasSuffix(name, ".blk"):
			blocks = append(blocks, name)
		default:
			others = append(others, name)
		}
		return err
	}))
	return blocks, others
}

// damage changes a file in one of four ways, and says how.
func damage(dice *rand.Rand, file string) string {
	data := must(os.ReadFile(file))
	at := dice.IntN(len(data))
	var how string
	switch dice.IntN(4) {
	case 0:
		data[at] ^= 1 << dice.IntN(8)
		how = fmt.Sprint("a bit is flipped at ", at)
	case 1:
		data = data[:at]
		how = fmt.Sprint("it is cut at ", at)
	case 2:
		end := min(at+1+dice.IntN(8192), len(data))
		clear(data[at:end])
		how = fmt.Sprintf("it has zeroes from %d to %d", at, end)
	default:
		must(0, os.Remove(file))
		return "it is gone"
	}
	must(0, os.WriteFile(file, data, 0o600))
	return how
}

func TestRandomDamage(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	s := newSpecimen(t)
	blocks, others := s.files()
	if len(blocks) < 3 {
		t.Fatalf("the journal has only the blocks %v", blocks)
	}
	indexFiles := slices.DeleteFunc(slices.Clone(others), func(name string) bool { return !strings.HasPrefix(name, "index.") })
	serverFiles := slices.DeleteFunc(slices.Clone(others), func(name string) bool { return !strings.HasPrefix(name, "jetstream/") })
	losses := 0
	for trial := *seed; trial < *seed+uint64(*damages); trial++ {
		t.Run(fmt.Sprint("seed=", trial), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(trial, 0))
			candidates := [][]string{blocks, blocks, others, indexFiles, serverFiles}[dice.IntN(5)]
			name := candidates[dice.IntN(len(candidates))]
			r := s.copyTo(t)
			r.configure(modes[dice.IntN(len(modes))] + s.config)
			t.Logf("%s: %s", name, damage(dice, r.dataFile(name)))
			// After a crash, the server has no summary of its blocks.
			if dice.IntN(4) == 0 {
				for _, summary := range must(filepath.Glob(r.streamFile("*", "msgs/index.db"))) {
					must(0, os.Remove(summary))
				}
			}

			r.start()
			if loss := r.awaitScan().Journal.Loss; loss != "" {
				losses++
				s.expectLossNamed(r, loss)
				r.stop()
				if got := must(anchord.Recover(t.Context(), r.options(), s.backup, false)); !got.Damaged || got.Lost != "" {
					t.Errorf("the recovery gave %+v", got)
				}
				r.start()
			}
			s.expectWhole(r)
			r.expectReadersToGoOn()
		})
	}
	t.Logf("%d of %d named a loss, and the rest were whole", losses, *damages)
}

// expectReadersToGoOn requires the queue to take a request, and the specimen's
// subscriber to have skipped nothing.
func (r *rig) expectReadersToGoOn() {
	r.Helper()
	// A bad request gets a record and no event, which the specimen's relay would keep.
	bad := []byte("another that is no request")
	must(r.Enqueue(r.Context(), "app", bad))
	r.await(record.RejectionID("app", bad), "rejected invalid_json")

	ctx, stop := context.WithTimeout(r.Context(), patience)
	defer stop()
	var heard anchor.ID
	must(0, r.Follow(ctx, subscription, func(rec client.Record) error {
		// It may have started from the beginning.
		if rec.AnchorID != idOf(0) && rec.AnchorID != idOf(1) {
			heard = rec.AnchorID
			stop()
		}
		return nil
	}))
	if heard != idOf(2) {
		r.Errorf("the subscriber went on with %s", heard)
	}
}

// awaitScan returns the overview once the daemon has read every record back.
func (r *rig) awaitScan() (o client.Overview) {
	r.Helper()
	eventually(r.T, "the journal is scanned", func() bool {
		o, _ = r.Overview(r.Context())
		return o.Journal.Scanned
	})
	return o
}

// salvage returns the records that an export of a damaged journal gives, and its error.
func (r *rig) salvage() (lines []string, err error) {
	_, err = r.Export(context.Background(), func(rec client.Record) error {
		lines = append(lines, string(rec.Bytes))
		return nil
	})
	return lines, err
}

// expectLossEverywhere requires each place that an operator looks at to name the loss.
func (r *rig) expectLossEverywhere(loss string) {
	r.Helper()
	r.shows("/healthz", "not healthy: "+loss)
	r.shows("/", loss, "anchord recover")
	if metrics := r.shows("/metrics", "anchord_journal_lost_records "); strings.Contains(metrics, "anchord_journal_lost_records 0") {
		r.Error("the metric shows no loss")
	}
	if code := r.readiness(); code != http.StatusServiceUnavailable {
		r.Errorf("/readyz gave %d", code)
	}
	eventually(r.T, "the export names the loss", func() bool {
		_, err := r.salvage()
		return strings.Contains(fmt.Sprint(err), loss)
	})
	opts := r.options()
	opts.NATSURL = r.info.NATSURL
	r.examine(opts, false, "journal fail the journal has lost .* \\| stop every daemon, and run .anchord recover")
}

func (s specimen) expectLossNamed(r *rig, loss string) {
	r.Helper()
	r.expectLossEverywhere(loss)
	surviving, _ := r.salvage()
	missing := 0
	for line := range bytes.Lines(s.export) {
		if !slices.Contains(surviving, string(must(record.ParseLine(bytes.TrimSpace(line))).Bytes)) {
			missing++
		}
	}
	if named := r.awaitScan().Journal.LostRecords; missing == 0 || named != uint64(missing) {
		r.Errorf("%d records are missing, and it says: %s", missing, loss)
	}

	_, err := r.SubmitJSON(r.Context(), "app", []byte(requestsFor(0, s.roots)))
	r.refuses(record.CodeUnavailable)(client.Record{}, err)
	s.expectNoRedemption(r, record.CodeUnavailable)
}

func (s specimen) expectNoRedemption(r *rig, code record.Code) {
	r.Helper()
	for i, n := range spent {
		r.refuses(code)(r.Redeem(r.Context(), idOf(n), "pay", s.tokens[i]))
	}
}

func (s specimen) expectWhole(r *rig) {
	r.Helper()
	if o := r.awaitScan(); o.Journal.Loss != "" {
		r.Fatal(o.Journal.Loss)
	}
	r.shows("/healthz", "alive")
	for n := range r.submit(requestsFor(0, s.roots)) {
		found, err := r.Status(r.Context(), idOf(n))
		if err != nil || found.State != record.Complete {
			r.Errorf("root %d is %q, %v", n, found.State, err)
		} else if found.Event.ID != s.events[n] {
			r.Errorf("root %d got a second event", n)
		}
	}
	s.expectNoRedemption(r, record.CodeAlreadyRedeemed)
	if _, now := r.export(); !bytes.Equal(now, s.export) {
		r.Error("the journal is not as it was")
	}
	if o := r.awaitScan(); !maps.Equal(o.States, s.states) {
		r.Errorf("the index counts %v", o.States)
	}
}

func TestAnIndexThatIsDamagedAfterACrashIsRebuilt(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t)
	for name, spoil := range map[string]func([]byte) []byte{
		"cut":    func(data []byte) []byte { return data[:3*os.Getpagesize()] },
		"zeroed": func(data []byte) []byte { clear(data[2*os.Getpagesize():]); return data },
		"empty":  func([]byte) []byte { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			r := s.copyTo(t)
			file := r.dataFile("index.db")
			must(0, os.Remove(file+".checksum"))
			must(0, os.WriteFile(file, spoil(must(os.ReadFile(file))), 0o600))
			r.start()
			s.expectWhole(r)
			if !strings.Contains(r.log.String(), "rebuilding the index") {
				t.Error("the rebuild was not logged")
			}
		})
	}

	t.Run("with a hole in the journal too", func(t *testing.T) {
		r := s.copyTo(t)
		blocks, _ := s.files()
		must(0, os.Remove(r.dataFile(filepath.FromSlash(blocks[1]))))
		must(0, os.Remove(r.dataFile("index.db")))
		r.start()
		r.partial = true
		s.expectLossNamed(r, r.awaitScan().Journal.Loss)
	})
}

func TestADamagedLocalRelayIsFilledAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.listen = map[string]string{"ANCHORD_LOCAL_RELAY_LISTEN": freeAddress(t)}
	r.start()
	r.submit(requestFor(1))
	before := r.await(idOf(1), "complete served").Revision
	r.stop()
	table := must(filepath.Glob(r.dataFile("relay/*.sst")))[0]
	must(0, os.Truncate(table, must(os.Stat(table)).Size()/2))

	r.start()
	eventually(t, "it is lost, and served again", func() bool { return r.await(idOf(1), "complete served").Revision >= before+2 })
}

func TestAConsumerWithDamagedSettingsIsMadeAgain(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.stop()
	file := r.streamFile("ANCHORD_ROOTS", "obs/anchord/meta.inf")
	must(0, os.WriteFile(file, bytes.Replace(must(os.ReadFile(file)), []byte("deliver_policy"), []byte("deliver_ponicy"), 1), 0o600))
	r.start()
	must(r.Enqueue(t.Context(), "app", []byte(requestFor(1))))
	r.await(idOf(1), "complete served")
}

func TestCompactMembersOutlastTheLossOfTheStreamsSettings(t *testing.T) {
	t.Parallel()
	config := relays(honest(t))
	r := start(t, compact+config)
	r.submit(requestsFor(0, 3))
	member := r.await(idOf(1), "complete served")
	r.stop()
	must(0, os.Remove(r.streamFile(r.journal, "meta.inf")))

	r.restart(config)
	if again := r.submit(requestFor(1))[0]; again.Batch == nil || again.Batch.AnchorID != member.Batch.AnchorID {
		t.Errorf("a repeat gives %s", again.Bytes)
	}
}
