package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/folder"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// What a file is shows in the start of its first and last lines.
const (
	sampledLines     = 16
	sampledLineBytes = 256
)

// A sample is what a review needs of the steps. It is small, so that a file of any
// size can be reviewed as it streams by. Steps are counted from 1, and 0 is none.
type sample struct {
	passport anchor.Passport
	// file is complete once the last step has been added.
	file    *layout
	members []string
	count   uint64

	first [][]byte
	last  []byte
	// spaced counts the leaves with space at an end.
	spaced, firstSpaced uint64
	// firstRecord is the first finished leaf that the leaf rule cannot have made.
	firstRecord uint64
	// firstNotABI is the first leaf that is no ABI encoding.
	firstNotABI uint64
	// firstRounded is the first row whose leaf has a number that a spreadsheet has rounded.
	firstRounded uint64
	// sharedRoot is the root that every step so far has stated.
	sharedRoot *digest.Digest
}

func newSample(p anchor.Passport, file *layout) *sample {
	return &sample{passport: p, file: file, members: memberNames(p)}
}

func (s *sample) add(next step) {
	s.count++
	start := next.data[:min(len(next.data), sampledLineBytes)]
	if s.count <= sampledLines {
		s.first = append(s.first, bytes.Clone(start))
	}
	s.last = append(s.last[:0], start...)

	if s.passport.Encoding == anchor.UTF8 && s.hasSpacedLeaf(next) {
		s.spaced++
		s.noteFirst(&s.firstSpaced)
	}
	if s.members != nil && next.form == finished && !isFinishedLeaf(next.data, len(s.members)) {
		s.noteFirst(&s.firstRecord)
	}
	if s.passport.Construction == anchor.OpenZeppelin && !s.isABIEncoding(next) {
		s.noteFirst(&s.firstNotABI)
	}
	if s.file.format == CSV && bytes.Contains(next.data, []byte("E+")) && s.hasLeafCell(next, roundedNumber.Match) {
		s.noteFirst(&s.firstRounded)
	}
	if s.members != nil && (s.count == 1 || s.sharedRoot != nil) {
		s.noteSharedRoot(next)
	}
}

func (s *sample) noteFirst(first *uint64) {
	if *first == 0 {
		*first = s.count
	}
}

func (s *sample) noteSharedRoot(next step) {
	name, root, ok := statedByStep(next)
	switch {
	case !ok || slices.Contains(s.members, name):
		s.sharedRoot = nil
	case s.count == 1:
		s.sharedRoot = &root
	case root != *s.sharedRoot:
		s.sharedRoot = nil
	}
}

// isUnseen is true of space, and of what has no width.
func isUnseen(r rune) bool {
	if r < utf8.RuneSelf {
		return r <= ' '
	}
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)
}

func endsUnseen(leaf []byte) bool {
	first, _ := utf8.DecodeRune(leaf)
	last, _ := utf8.DecodeLastRune(leaf)
	return isUnseen(first) || isUnseen(last)
}

func (s *sample) hasSpacedLeaf(next step) bool {
	if next.form == finished || s.members == nil {
		return endsUnseen(next.data)
	}
	return s.file.format == CSV && s.hasLeafCell(next, endsUnseen) // in JSON, quotes show that such space is meant
}

// hasLeafCell reports whether any cell that goes into a row's leaf fits.
func (s *sample) hasLeafCell(row step, fits func([]byte) bool) bool {
	members := row.members()
	return slices.ContainsFunc(s.members, func(name string) bool {
		value, _ := members.Text(name)
		return fits([]byte(value))
	})
}

var roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+\d+$`)

// recordSigns shows that a line has several values, or a name or markup around one.
var recordSigns = regexp.MustCompile(`[\s,;|"<>{}]|=[^=]`)

// isFinishedLeaf reports whether text could be so many members, joined.
func isFinishedLeaf(leaf []byte, members int) bool {
	return !recordSigns.Match(bytes.TrimSpace(leaf)) && bytes.Count(leaf, []byte(":")) >= members-1
}

func (s *sample) isABIEncoding(next step) bool {
	leaf, err := next.leaf(s.passport)
	return err == nil && len(leaf) > 0 && len(leaf)%32 == 0
}

// objections returns those that need no root, the gravest first.
func (s *sample) objections() (found []Objection) {
	isText := s.file.format == Lines || s.file.format == Sums || s.file.format == Log
	if reason := s.otherKindOfFile(); isText && reason != "" {
		return []Objection{s.file.object(NotLeaves, reason)}
	}
	if s.firstNotABI > 0 {
		found = append(found, s.file.object(NotLeaves, fmt.Sprintf("step %d is no ABI encoding, which is hex for a multiple of 32 bytes; "+
			"name the types of each step's values, as in --leaf-types address or --leaf-types address,uint256", s.firstNotABI)))
	}
	if s.firstRecord > 0 && isText {
		found = append(found, s.unappliedLeafRule())
	}
	if reason := s.unreadSums(); reason != "" {
		found = append(found, Objection{NotLeaves, reason})
	}
	for _, reason := range s.warnings() {
		found = append(found, Objection{Warning, reason})
	}
	return gravestFirst(found)
}

func (s *sample) unappliedLeafRule() Objection {
	reason := fmt.Sprintf("leaf_rule %q cannot be applied: step %d is not one bare value of that form, and no header names the members; "+
		"give JSON objects or a CSV file with a header, or if each line is a leaf as it stands, use --leaf-rule raw", s.passport.LeafRule, s.firstRecord)
	if s.file.forced {
		return Objection{Unsignable, reason}
	}
	return Objection{NotLeaves, reason}
}

// unreadSums explains a list of files that these rules cannot take.
func (s *sample) unreadSums() string {
	if s.file.format == Sums && s.passport.Construction == anchor.SingleDigest && s.count > 1 && isHash(s.last) {
		return fmt.Sprintf("it lists %d hashes, and the construction digest anchors one; for a list of files, use files/sha256-v1", s.count)
	}
	if s.file.format != Lines || s.passport.Encoding != anchor.Hex || s.count == 0 {
		return ""
	}
	if _, isSum := folder.SumOfLine(string(s.first[0])); isSum {
		return "its lines are hashes with file names; to take the hashes as leaves, give --manifest-format sums"
	}
	return ""
}

func isHash(line []byte) bool {
	_, err := digest.ParseRoot(string(line))
	return err == nil
}

// otherKinds are files that are often given by mistake, as when a download has failed.
var otherKinds = []struct {
	start *regexp.Regexp
	name  string
}{
	{regexp.MustCompile(`(?i)^\s*<(!doctype|html|\?xml)`), "an HTML or XML document"},
	{regexp.MustCompile(`^-----BEGIN `), "a PEM or PGP block"},
	{regexp.MustCompile(`^%PDF-`), "a PDF document"},
	{regexp.MustCompile(`^version https://git-lfs\.`), "a Git LFS pointer in place of its file"},
}

// otherKindOfFile says what lines of text are, if they are plainly not leaves.
func (s *sample) otherKindOfFile() string {
	if s.count == 0 {
		return ""
	}
	if s.isCheckpoint() {
		return fmt.Sprintf("this is a transparency log's checkpoint, not a list of leaves; "+
			"use: anchord submit --checkpoint %s --log-key VKEY", s.file.shownName())
	}
	for _, kind := range otherKinds {
		if kind.start.Match(s.first[0]) {
			return fmt.Sprintf("this is %s, not a list of leaves; to anchor it whole, use: anchord submit --file %s", kind.name, s.file.shownName())
		}
	}
	const advice = "step %d states a root, and would be hashed as a leaf; remove it, and give that root to anchord submit as --root"
	if i := slices.IndexFunc(s.first, statesRoot); i >= 0 {
		return fmt.Sprintf(advice, i+1)
	}
	if statesRoot(s.last) {
		return fmt.Sprintf(advice, s.count)
	}
	return ""
}

// isCheckpoint is also true of one whose signatures were cut off.
func (s *sample) isCheckpoint() bool {
	if s.count == 3 {
		return !isHash(s.first[0]) && hasCheckpointBody(s.first)
	}
	return isSignedCheckpoint(s.first)
}

// lineWithRoot returns the first or the last of some raw JSON lines, if only that one of
// the two states a root. It may be an entry of a log all the same.
func (s *sample) lineWithRoot() uint64 {
	if s.file.format != JSONLines || s.file.forced || s.passport.LeafRule != anchor.Raw || s.count == 0 {
		return 0
	}
	_, _, inFirst := statedByStep(step{s.first[0], jsonLine})
	_, _, inLast := statedByStep(step{s.last, jsonLine})
	switch {
	case inLast && (!inFirst || s.count == 1):
		return s.count
	case inFirst && !inLast:
		return 1
	default:
		return 0
	}
}

func (s *sample) warnings() (reasons []string) {
	// In JSON, quotes show that such space is meant.
	isQuoted := s.file.format.isDocument()
	if s.spaced > 0 && !isQuoted {
		reasons = append(reasons, fmt.Sprintf("step %d starts or ends with a space or an invisible character, which is hashed as part of its leaf "+
			"(steps like it: %d of %d)", s.firstSpaced, s.spaced, s.count))
	}
	if s.file.titleRows > 0 {
		reasons = append(reasons, fmt.Sprintf("what is above the header is taken for a title, and gives no step (rows like it: %d)", s.file.titleRows))
	}
	if s.file.endsInSummary {
		reasons = append(reasons, "the last row looks like a total or a root, and is taken as a step")
	}
	if s.firstRounded > 0 {
		reasons = append(reasons, fmt.Sprintf("step %d has a number like 1.2E+18 in its leaf, so a spreadsheet may have rounded it", s.firstRounded))
	}
	if number := s.lineWithRoot(); number > 0 {
		reasons = append(reasons, fmt.Sprintf("step %d states a root, and is hashed as a leaf; if it describes the tree, remove it, "+
			"and give that root to anchord submit as --root", number))
	}
	if s.file.format != Lines || s.file.forced || s.count == 0 {
		return reasons
	}
	switch {
	case s.file.isNamedTable() && s.passport.Encoding == anchor.UTF8 && s.firstRecord == 0:
		reasons = append(reasons, "each line is taken whole as a leaf, the first too; a header is read only if it names the members of --leaf-rule")
	case bytes.HasPrefix(s.first[0], []byte("#")):
		reasons = append(reasons, "the first line looks like a comment, and is taken as a leaf")
	case s.count == 1 && isHash(s.last) && s.passport.Construction != anchor.SingleDigest && s.passport.LeafHash != tree.HashNone:
		reasons = append(reasons, "its one line is taken as a leaf; if that is already the root, give it to anchord submit as --root")
	}
	return reasons
}
