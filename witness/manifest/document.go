package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// jsonLinesMember lists JSON Lines as strings, which keeps their spelling.
const jsonLinesMember = "json_lines"

var (
	listMembers   = []string{"steps", "leaves", "timeline", jsonLinesMember}
	headerMembers = []string{
		"workflow_id", "run_id", "run", "merkle_version", "merkle_root", // AER-1
		"format", "company", "exportedAt", "publicKey", "signature", // FuseOne
	}
)

// scanJSON reads an array of steps, or an object that holds one.
func scanJSON(r io.Reader, visit visitor) (header strictjson.Object, err error) {
	s := strictjson.NewStream(r, MaxStepBytes)
	switch s.Peek() {
	case '[':
		err = scanList(s, "", visit)
	case '{':
		header, err = scanObject(s, visit)
	default:
		if _, err = s.Value(); err == nil {
			err = errors.New("a manifest in JSON must be an array or an object")
		}
	}
	if err != nil {
		return nil, err
	}
	return header, s.End()
}

func scanObject(s *strictjson.Stream, visit visitor) (strictjson.Object, error) {
	header, list := strictjson.Object{}, ""
	err := s.Bracket()
	for err == nil && s.Peek() != '}' {
		var v jsontext.Value
		if v, err = s.Value(); err != nil {
			break
		}
		switch name, _ := strictjson.String(v); {
		case !slices.Contains(listMembers, name) || s.Peek() == 'n':
			if v, err = s.Value(); err == nil && slices.Contains(headerMembers, name) {
				header[name] = v.Clone()
			}
		case list != "":
			err = fmt.Errorf("has both %q and %q; keep the one that the root was built from", list, name)
		default:
			list, err = name, scanList(s, name, visit)
		}
	}
	if err == nil && list == "" {
		err = errors.New(`has neither "steps" nor "leaves"; if it is itself the only step, give the format "jsonl"`)
	}
	if err != nil {
		return nil, err
	}
	return header, s.Bracket()
}

func scanList(s *strictjson.Stream, member string, visit visitor) error {
	if s.Peek() != '[' {
		v, err := s.Value()
		if err == nil {
			_, err = strictjson.Split(v)
		}
		return strictjson.In(member, err)
	}
	var leaf []byte
	err := s.Bracket()
	for number := 1; err == nil && s.Peek() != ']'; number++ {
		var v jsontext.Value
		switch v, err = s.Value(); {
		case err != nil:
		case v.Kind() != '"':
			err = visit(step{v, element})
		case member == jsonLinesMember:
			leaf, _ = jsontext.AppendUnquote(leaf[:0], v)
			err = strictjson.In(member, visitJSONLine(leaf, number, visit))
		case bytes.IndexByte(v, '\\') < 0:
			err = visit(step{data: v[1 : len(v)-1]})
		default:
			leaf, _ = jsontext.AppendUnquote(leaf[:0], v)
			err = visit(step{data: leaf})
		}
	}
	if err != nil {
		return err
	}
	return s.Bracket()
}
