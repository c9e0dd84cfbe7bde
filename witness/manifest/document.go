package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// jsonLinesMember lists JSON Lines as strings, which keeps their spelling.
const jsonLinesMember = "json_lines"

var (
	listMembers   = []string{"steps", "leaves", "timeline", jsonLinesMember}
	headerMembers = []string{
		"workflow_id", "run_id", "run", "merkle_version", "merkle_root", // AER-1
		"format", "company", "exportedAt", "publicKey", "signature", // FuseOne
	}
	// toolMembers are what the readers of tools' output need, and no manifest keeps.
	toolMembers = []string{"leafEncoding", "error"}
)

// These bound the search for other arrays, which serves only to advise.
const (
	maxSearchDepth = 4
	maxOtherArrays = 8
)

// A document is a file that is one JSON value, with the list of steps somewhere in it.
type document struct {
	stream *strictjson.Stream
	file   *layout
	// places are where the list may be. pointed is set if the user named the one place.
	places  []jsontext.Pointer
	pointed bool
	visit   visitor

	// list is where it was found, and beside has the members of the object that holds
	// it. While the steps are visited, those are only the members ahead of them.
	list   jsontext.Pointer
	found  bool
	beside strictjson.Object
	others []otherArray
}

// An otherArray is one that is not the list.
type otherArray struct {
	at    jsontext.Pointer
	first jsontext.Value
}

func readJSON(s *scanner, r io.Reader) error { return s.newDocument(r).read() }

// newDocument looks for the list in the usual members and in a tool's own places.
func (s *scanner) newDocument(r io.Reader, toolPlaces ...jsontext.Pointer) *document {
	d := &document{stream: strictjson.NewStream(r, MaxStepBytes), file: &s.file, visit: s.emit, pointed: s.Steps != ""}
	switch {
	case d.pointed:
		d.places = []jsontext.Pointer{s.Steps}
	case d.stream.Peek() == '[':
		d.places = []jsontext.Pointer{""}
	default:
		d.places = toolPlaces
		for _, name := range listMembers {
			d.places = append(d.places, jsontext.Pointer("/"+name))
		}
	}
	return d
}

func (d *document) read() error {
	kind := d.stream.Peek()
	top := strictjson.Object{}
	var err error
	if kind == '{' {
		err = d.readObject("", top)
	} else {
		err = d.readValue("", nil)
	}
	if err != nil {
		return err
	}
	if kind != '{' && kind != '[' {
		return errors.New("a manifest in JSON must be an array or an object")
	}
	if err := d.stream.End(); err != nil {
		return err
	}
	if !d.found {
		return d.errNoList(top)
	}
	d.file.header = strictjson.Object{}
	for _, name := range headerMembers {
		if value, ok := d.beside[name]; ok {
			d.file.header[name] = value
		}
	}
	d.file.stated = slices.DeleteFunc(d.file.stated, func(r statedRoot) bool { return !r.speaksOf(d.list) })
	return nil
}

// readValue reads the value at a place. If it is a member, holder has its object's others.
func (d *document) readValue(at jsontext.Pointer, holder strictjson.Object) error {
	kind := d.stream.Peek()
	isSearched := d.leadsToList(at) || strings.Count(string(at), "/") <= maxSearchDepth
	switch {
	case slices.Contains(d.places, at) && kind != 'n':
		return d.readList(at, holder)
	case kind == '{' && isSearched:
		return d.readObject(at, strictjson.Object{})
	case kind == '[' && isSearched:
		return d.readOtherArray(at)
	default:
		_, err := d.stream.Value()
		return err
	}
}

func (d *document) leadsToList(at jsontext.Pointer) bool {
	return slices.ContainsFunc(d.places, at.Contains)
}

func (d *document) readObject(at jsontext.Pointer, members strictjson.Object) error {
	if err := d.stream.Bracket(); err != nil {
		return err
	}
	for d.stream.Peek() != '}' {
		quoted, err := d.stream.Value()
		if err != nil {
			return err
		}
		name, _ := strictjson.String(quoted) // a member's name always is one
		if err := d.readMember(at.AppendToken(name), name, members); err != nil {
			return err
		}
	}
	return d.stream.Bracket()
}

func (d *document) readMember(at jsontext.Pointer, name string, members strictjson.Object) error {
	mayBeRoot := d.stream.Peek() == '"' && isRootName(name)
	isKept := mayBeRoot || slices.Contains(headerMembers, name) || slices.Contains(toolMembers, name)
	if !isKept || d.leadsToList(at) {
		return d.readValue(at, members)
	}
	value, err := d.stream.Value()
	if err != nil {
		return err
	}
	members[name] = value.Clone()
	if mayBeRoot {
		d.file.noteRoot(at, value)
	}
	return nil
}

func (d *document) readOtherArray(at jsontext.Pointer) error {
	if err := d.stream.Bracket(); err != nil {
		return err
	}
	leadsToList := d.leadsToList(at)
	root := rootOfBytesAt(at)
	for index := 0; d.stream.Peek() != ']'; index++ {
		if leadsToList {
			if err := d.readValue(at.AppendToken(strconv.Itoa(index)), nil); err != nil {
				return err
			}
			continue
		}
		value, err := d.stream.Value()
		if err != nil {
			return err
		}
		if index == 0 && len(d.others) < maxOtherArrays {
			d.others = append(d.others, otherArray{at, value.Clone()})
		}
		root.add(value)
	}
	if root.isWhole() {
		d.file.state(root.at, digest.Digest(root.bytes))
	}
	return d.stream.Bracket()
}

// firstOf returns the first element of an array that is not the list, or nil.
func (d *document) firstOf(at jsontext.Pointer) jsontext.Value {
	for _, other := range d.others {
		if other.at == at {
			return other.first
		}
	}
	return nil
}

func (d *document) readList(at jsontext.Pointer, holder strictjson.Object) error {
	member := at.LastToken()
	if d.found {
		return fmt.Errorf("has both %q and %q; name the one that the root was built from, as in --steps %s", d.list.LastToken(), member, at)
	}
	d.list, d.found, d.beside = at, true, holder
	if d.stream.Peek() != '[' {
		v, err := d.stream.Value()
		if err == nil {
			_, err = strictjson.Split(v)
		}
		return strictjson.In(member, err)
	}
	var leaf []byte
	err := d.stream.Bracket()
	for number := 1; err == nil && d.stream.Peek() != ']'; number++ {
		var v jsontext.Value
		switch v, err = d.stream.Value(); {
		case err != nil:
		case v.Kind() != '"':
			err = d.visit(step{v, element})
		case member == jsonLinesMember:
			leaf, _ = jsontext.AppendUnquote(leaf[:0], v)
			err = strictjson.In(member, visitJSONLine(leaf, number, d.visit))
		case bytes.IndexByte(v, '\\') < 0:
			err = d.visit(step{data: v[1 : len(v)-1]})
		default:
			leaf, _ = jsontext.AppendUnquote(leaf[:0], v)
			err = d.visit(step{data: leaf})
		}
	}
	if err != nil {
		return err
	}
	return d.stream.Bracket()
}

// errNoList says what the file holds in place of a list, and what would read it.
func (d *document) errNoList(top strictjson.Object) error {
	problem := `has neither "steps" nor "leaves"`
	if d.pointed {
		problem = "has no list at " + text.Quote(string(d.places[0]))
	}
	var flags []string
	for _, other := range d.others {
		flags = append(flags, "--steps "+shellWord(string(other.at)))
	}
	switch {
	case d.file.sent:
		return fmt.Errorf("%s; send the list itself", problem)
	case top.Has("leafEncoding") && d.firstOf(dumpValues) != nil:
		return fmt.Errorf("%s; for a tree that OpenZeppelin dumped, give --manifest-format %s", problem, OpenZeppelinDump)
	case len(flags) > 0:
		return fmt.Errorf("%s; say where its list is, with %s", problem, strings.Join(flags, " or "))
	case top.Has("error"):
		return fmt.Errorf("%s; it is a server's reply with the error %s", problem, text.Clip(string(top["error"]), 200))
	case len(d.file.stated) > 0:
		return fmt.Errorf("%s; it only states a root, which anchord submit takes as --root", problem)
	case d.pointed:
		return errors.New(problem)
	default:
		return fmt.Errorf(`%s; if it is itself the only step, put it on one line and give the format "jsonl"`, problem)
	}
}
