package page

import (
	"cmp"
	"slices"

	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
)

// A wording puts a finding for a reader who is not an engineer. Failed and Shown
// must each be true however the finding came to fail or to pass.
type wording struct{ Question, Failed, Shown string }

var wordings = map[witness.Question]wording{
	witness.Signature: {
		"Is the signature genuine?",
		"The anchor is malformed, or its signature is not genuine.",
		"that the event is well formed, and its signature genuine",
	},
	witness.Signer: {
		"Did a key that you trust sign what you asked about?",
		"This is not signed by a key that you trust for it, or is not what you asked about.",
		"that a key you trust signed it",
	},
	witness.Witnessed: {
		"Do enough relays hold a copy?",
		"Too few relays had a copy of the anchor.",
		"that enough relays had a copy",
	},
	witness.Time: {
		"Does anyone but the signer show when it existed?",
		"The evidence of time does not meet your deadline, or contradicts the signer's date.",
		"that it existed by a known time",
	},
	witness.History: {
		"Is it free of rival versions, and of requests to delete it?",
		"The signer published a rival version, a request to delete it, or a replacement that you do not allow.",
		"that a search of the relays shows nothing against it",
	},
	witness.Receipts: {
		"Is each step's content what was anchored for it?",
		"The content of at least one step is wrong.",
		"that no content which was examined is wrong",
	},
	witness.Manifest: {
		"Do the steps agree with the signed count or digest, and with their receipts?",
		"The list of steps does not agree with what was signed, or with its receipts.",
		"that the steps agree with the signed count or digest",
	},
	witness.Construction: {
		"Do the steps follow the rules that the signer declared?",
		"The declared rules were not followed, or are not rules that you allow.",
		"that the steps which were examined follow the passport's rules",
	},
	witness.Root: {
		"Does the data match what was anchored?",
		"The data does not match what was anchored.",
		"that your data matches the anchored root",
	},
	witness.Consistency: {
		"Has the log only been added to?",
		"The anchors of this series do not show one log that was only added to.",
		"that the anchors of the series are of one log, which was only added to",
	},
	witness.Effect: {Question: "Did it happen in the world?", Shown: "that it happened in the world"},
}

// oneFileWordings replace those that speak of steps, for a reader who has one file.
var oneFileWordings = map[witness.Question]wording{
	witness.Receipts: {
		Question: "Does any content that came with it match?",
		Shown:    "that the content which came with it matches",
	},
	witness.Manifest: {
		"Is the anchor of one file alone?",
		"What was signed is not this one file.",
		"that the anchor is of one item alone",
	},
	witness.Construction: {
		"Were the rules that the signer declared followed?",
		wordings[witness.Construction].Failed,
		"that the signer's declared rules were followed",
	},
	witness.Root: {
		"Is your file the one that was anchored?",
		"Your file does not match what was anchored.",
		"that your file is the one that was anchored",
	},
}

func wordingOf(r *witness.Report, q witness.Question) wording {
	if w, ok := oneFileWordings[q]; ok && r.IsOfOneFile() {
		return w
	}
	return wordings[q]
}

// An answer is a finding with its wording.
type answer struct {
	wording
	witness.Finding
	Name       witness.Question
	IsRequired bool
}

// answersOf puts failures first, and then what is required and was not shown.
func answersOf(r *witness.Report) (answers []answer) {
	for _, q := range witness.Questions() {
		answers = append(answers, answer{wordingOf(r, q), r.Findings[q], q, slices.Contains(r.Required, q)})
	}
	slices.SortStableFunc(answers, func(a, b answer) int { return cmp.Compare(b.urgency(), a.urgency()) })
	return answers
}

func (a answer) urgency() int {
	switch {
	case a.Status == witness.Fail:
		return 2
	case a.IsUnmet():
		return 1
	default:
		return 0
	}
}

func (a answer) IsUnmet() bool { return a.IsRequired && a.Status != witness.Pass }

// notEstablished ends with what no anchor shows, which the report says of leaves.
func notEstablished(r *witness.Report) []string {
	lines := slices.Clone(r.NotEstablished)
	if r.IsOfOneFile() {
		lines[len(lines)-1] = "that what the file says is true, or that anything happened in the world"
	}
	return lines
}

// established is the counterpart of a report's NotEstablished.
func established(r *witness.Report, q witness.Query) (lines []string) {
	for _, name := range view.WithStatus(witness.Pass, r.Findings, witness.Questions()) {
		line := wordingOf(r, name).Shown
		if name == witness.Time && !r.ExistedBy.IsZero() {
			line = "that it existed by " + inWords(r.ExistedBy)
		}
		if name == witness.Root && !hasOwnData(q) {
			line = "that the bundle's own data matches the anchored root"
			if q.Proof != nil {
				line = "that the proof's own data matches the anchored root"
			}
		}
		if name == witness.Root && isPartlyCovered(r, q) {
			line += ", in " + view.Covered(r.Covered)
		}
		lines = append(lines, line)
	}
	return lines
}

func hasOwnData(q witness.Query) bool {
	return q.Manifest != nil || q.ManifestFile != nil || q.File != nil || q.Folder != nil
}

// A file is covered whole, even where it is one step of a folder's list.
func isPartlyCovered(r *witness.Report, q witness.Query) bool {
	return r.Covered != nil && q.File == nil && (r.Covered.First != 1 || r.Covered.Last != r.Covered.Of)
}

// A badge is a word with a mark. Each status has a mark of its own shape and its own colour.
type badge struct {
	Status witness.Status
	Word   string
}

func statusBadge(s witness.Status) badge {
	words := map[witness.Status]string{witness.Pass: "Passed", witness.Fail: "Failed", witness.Unknown: "Not settled"}
	return badge{s, cmp.Or(words[s], "Not checked")}
}

func relayBadge(s relay.Status) badge {
	switch s {
	case relay.Served:
		return badge{witness.Pass, "Served it"}
	case relay.Absent:
		return badge{witness.Fail, "Lacks it"}
	case relay.Invalid:
		return badge{witness.Fail, "Bad answer"}
	default:
		return badge{witness.Unknown, "No answer"}
	}
}

// stepBadge gives the worst that is known of a step.
func stepBadge(s witness.Step) badge {
	switch content := view.Content(s); {
	case s.Fit == witness.Broken:
		return badge{witness.Fail, "Broken"}
	case s.Fault+s.Mismatch != "":
		return badge{witness.Fail, "Wrong content"}
	case view.Troubled(s):
		return badge{witness.Unknown, "Content " + cmp.Or(content, "unclear")}
	case s.Fit == witness.Unread:
		return badge{witness.Unchecked, "Not read"}
	case s.Fit != witness.Anchored:
		return badge{witness.Unknown, "Not shown to be anchored"}
	case s.Tombstone != nil:
		return badge{witness.Unchecked, "Content " + content}
	default:
		return badge{witness.Pass, "Anchored"}
	}
}
