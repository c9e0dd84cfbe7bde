package witness

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// The limits of a list of targets, which is read whole so that a bad line is found first.
const (
	maxTargets   = 1_000_000
	maxListLines = 10 * maxTargets
	maxLineBytes = 64 << 20
)

// ReadTargets reads a list of targets. Each is JSON as [ReadTarget] takes it, on any
// number of lines, or as a line's first word, what [ParseTarget] takes. An array stands
// for its elements. It passes over blank lines, those that start with "#", and a relay's
// messages that hold no event. It also returns the line on which each target starts.
func ReadTargets(r io.Reader) (targets []Target, numbers []int, err error) {
	data, err := readList(r)
	if err != nil {
		return nil, nil, err
	}
	list, err := parseList(data)
	return list.targets, list.numbers, err
}

// readList parses nothing, so that a list that has no end is refused quickly.
func readList(r io.Reader) (data []byte, err error) {
	decoded, err := text.NewReader(r, 64<<10, manifest.MaxBytes)
	if err != nil {
		return nil, err
	}
	scanner := bufio.NewScanner(decoded)
	scanner.Buffer(nil, maxLineBytes)
	number, starts := 0, 0
	for scanner.Scan() {
		number++
		line := bytes.TrimSpace(scanner.Bytes())
		if bytes.ContainsRune(line, '\r') {
			return nil, fmt.Errorf("line %d: it holds a carriage return; end lines with LF or CRLF", number)
		}
		// The inner lines of indented JSON start no target.
		if len(line) > 0 && line[0] == scanner.Bytes()[0] && !strings.ContainsRune("#}]", rune(line[0])) {
			starts++
		}
		data = append(append(data, scanner.Bytes()...), '\n')
		if starts > maxTargets || number > maxListLines || len(data) > maxBundleBytes {
			return nil, fmt.Errorf("line %d: %w", number, errListLimits)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d: it is longer than the limit of %d bytes", number+1, maxLineBytes)
	}
	return data, scanner.Err()
}

var errListLimits = fmt.Errorf("a list has at most %d targets, %d lines and %d bytes", maxTargets, maxListLines, maxBundleBytes)

// A targetList is parsed from the front.
type targetList struct {
	targets []Target
	numbers []int

	// rest is yet to be parsed, and starts on the numbered line.
	rest []byte
	line int
}

func parseList(data []byte) (targetList, error) {
	list := targetList{rest: data, line: 1}
	values := new(jsontext.Decoder)
	for {
		list.skip(len(list.rest) - len(bytes.TrimLeft(list.rest, " \t\r\n")))
		if len(list.rest) == 0 {
			break
		}
		var err error
		if list.rest[0] == '{' || list.rest[0] == '[' {
			err = list.parseJSON(values)
		} else {
			err = list.parseLine()
		}
		if errors.Is(err, strictjson.ErrBroken) { // it names its own line
			return targetList{}, err
		}
		if err != nil {
			return targetList{}, fmt.Errorf("line %d: %w", list.line, err)
		}
	}
	if len(list.targets) == 0 {
		return targetList{}, errors.New("it lists no target")
	}
	return list, nil
}

func (l *targetList) skip(n int) {
	l.line += bytes.Count(l.rest[:n], []byte("\n"))
	l.rest = l.rest[n:]
}

func (l *targetList) add(t Target, err error) error {
	if len(l.targets) == maxTargets {
		return errListLimits
	}
	l.targets = append(l.targets, t)
	l.numbers = append(l.numbers, l.line)
	return err
}

func (l *targetList) parseLine() error {
	line, _, _ := bytes.Cut(l.rest, []byte("\n"))
	l.skip(len(line))
	words := strings.Fields(string(line))
	if len(words) == 0 || words[0][0] == '#' {
		return nil
	}
	t, err := ParseTarget(words[0])
	if err == nil && len(words) > 1 {
		if _, notAnID := parseID(words[1]); notAnID == nil {
			return errors.New("it holds two targets; put each on its own line")
		}
	}
	return l.add(t, err)
}

func (l *targetList) parseJSON(values *jsontext.Decoder) error {
	values.Reset(bytes.NewBuffer(l.rest))
	value, err := values.ReadValue()
	if err != nil {
		return cmp.Or(strictjson.CheckLine(l.rest, l.line), err)
	}
	// The decoder's own copy lasts only until it is reset.
	value, after := l.rest[:len(value)], l.rest[len(value):]
	if err := l.addJSON(value, true); err != nil {
		return err
	}
	l.skip(len(l.rest) - len(after))
	return nil
}

// eventless are the messages of NIP-01 and NIP-42 that a client prints among the events.
var eventless = []string{"EOSE", "OK", "NOTICE", "CLOSED", "AUTH", "REQ", "CLOSE"}

func (l *targetList) addJSON(value jsontext.Value, mayBeList bool) error {
	if id, err := strictjson.String(value); err == nil {
		return l.add(ParseTarget(id))
	}
	elements, err := strictjson.Split(value)
	if err != nil {
		return l.add(parseTargetFile(value))
	}
	if len(elements) == 0 {
		return nil
	}
	switch label, _ := strictjson.String(elements[0]); {
	case label == "EVENT":
		return l.add(parseTargetFile(elements[len(elements)-1]))
	case slices.Contains(eventless, label):
		return nil
	case !mayBeList:
		return errors.New("an array within the array is not a relay's message")
	}
	for _, element := range elements {
		l.skip(max(0, bytes.Index(l.rest, element)))
		if err := l.addJSON(element, false); err != nil {
			return err
		}
		l.skip(len(element))
	}
	return nil
}
