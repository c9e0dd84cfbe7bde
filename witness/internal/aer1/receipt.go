package aer1

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Receipt is what an AER-1 receipt states. Receipts are unsigned: a good one
// agrees with itself, and nothing more.
type Receipt struct {
	ID, Tool string
	// Provenance is the class exactly as the receipt has it.
	Provenance string
	Payload    []byte
	// Caller is the principal, as JSON, if the payload names one.
	Caller string
	// ToolInPayload and ClassInPayload are set if the payload has the same tool or
	// class, so that the output hash covers it.
	ToolInPayload, ClassInPayload bool
	// Caveats name what a good receipt leaves unbound.
	Caveats []string
}

var (
	uuidForm  = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	classForm = regexp.MustCompile(`^(OBSERVED VIA GATEWAY|LOGGED BY AGENT|EXECUTED BY [A-Z0-9][A-Z0-9 ._-]*)$`)
	timeForm  = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)
)

// A receiptCheck fills in a Receipt as each part passes.
type receiptCheck struct {
	Receipt
	o       strictjson.Object
	version string
	// legacyShape has timestamp and tool_context for created_at and tool.
	legacyShape bool
	// tool has the three members that metadata_hash covers.
	tool strictjson.Object
	// inside is the payload's members, if it is a JSON object.
	inside strictjson.Object
}

// CheckReceipt returns the first fault of a receipt, with what it had read by then.
func CheckReceipt(o strictjson.Object) (Receipt, error) {
	c := &receiptCheck{o: o}
	c.Provenance, _ = o.Text("provenance_class")
	for _, part := range []func() error{c.form, c.readTool, c.bytes, c.metadata, c.inputs, c.toolName, c.binding} {
		if err := part(); err != nil {
			return c.Receipt, err
		}
	}
	return c.Receipt, nil
}

func isLegacy(version string) bool { return version == "0.2" || version == "0.3" }

func (c *receiptCheck) form() (err error) {
	if c.ID, err = required(c.o, "id"); err != nil {
		return err
	}
	if !uuidForm.MatchString(c.ID) || strings.Trim(c.ID, "0-") == "" {
		return errors.New("id is not a lower-case UUID other than zero")
	}
	if c.version, err = required(c.o, "receipt_schema_version"); err != nil {
		return err
	}
	// The public service keeps this shape in later schemas too.
	if _, dated := c.o["created_at"]; !dated && c.o.Has("timestamp") && c.o["tool"].Kind() == '"' {
		c.legacyShape, c.o = true, maps.Clone(c.o)
		c.o["created_at"] = c.o["timestamp"]
	}
	created, _ := c.o.Text("created_at")
	if _, err := time.Parse(time.RFC3339, created); err != nil || !timeForm.MatchString(created) {
		return fmt.Errorf("created_at %s is not a real time of the form 2026-01-31T12:00:00Z", text.Quote(created))
	}
	if !classForm.MatchString(c.Provenance) {
		return fmt.Errorf("provenance_class %s is not a class that AER-1 defines", text.Quote(c.Provenance))
	}
	// No hash covers the status, so it can show nothing either way.
	if status, _ := c.o.Text("verification_status"); status != "verified" && !c.legacyShape {
		c.Caveats = append(c.Caveats, fmt.Sprintf(`its verification_status, which no hash covers, is %s and not "verified"`, text.Quote(status)))
	}
	return nil
}

func (c *receiptCheck) readTool() error {
	member := "tool"
	if c.legacyShape {
		member = "tool_context"
	}
	tool, err := strictjson.ReadObject(c.o[member])
	c.tool = strictjson.Object{}
	for _, name := range []string{"name", "version", "scope"} {
		if c.tool[name] = tool[name]; err == nil {
			_, err = required(tool, name)
		}
	}
	c.Tool, _ = tool.Text("name")
	if stated, _ := c.o.Text("tool"); err == nil && c.legacyShape && stated != c.Tool {
		err = errors.New("its name is not the receipt's tool")
	}
	return strictjson.In(member, err)
}

// commits checks a member of the form "sha256:" and 64 hex digits.
func (c *receiptCheck) commits(name string, to *digest.Digest, what string) error {
	stated, err := required(c.o, name)
	if err != nil {
		return err
	}
	var d digest.Digest
	if digits, ok := strings.CutPrefix(stated, "sha256:"); !ok || d.UnmarshalText([]byte(digits)) != nil {
		return fmt.Errorf(`%s is not "sha256:" and 64 lower-case hex digits`, name)
	}
	if to != nil && d != *to {
		return fmt.Errorf("%s is not the hash of %s", name, what)
	}
	return nil
}

func (c *receiptCheck) bytes() (err error) {
	if c.Payload, err = payload(c.o); err != nil {
		return err
	}
	if !utf8.Valid(c.Payload) {
		return errors.New("canonical_bytes does not decode to UTF-8")
	}
	if c.inside, err = strictjson.ReadObject(c.Payload); errors.Is(err, jsontext.ErrDuplicateName) {
		return errors.New("the payload repeats a member's name")
	} else if err != nil {
		c.inside = nil
	}
	c.Caller = string(c.inside["caller"])
	return c.commits("output_hash", new(digest.Sum(c.Payload)), "canonical_bytes")
}

func (c *receiptCheck) metadata() error {
	if _, stated := c.o["metadata_hash"]; !stated {
		c.Caveats = append(c.Caveats, "no metadata_hash binds its id, time, tool and class")
		return nil
	}
	tool, err := canonicalObject(c.tool)
	if err != nil {
		return err
	}
	covered := strictjson.Object{"tool": tool}
	for _, name := range []string{"created_at", "id", "output_hash", "provenance_class", "receipt_schema_version"} {
		covered[name] = c.o[name]
	}
	metadata, err := canonicalObject(covered)
	return cmp.Or(err, c.commits("metadata_hash", new(digest.Sum(metadata)), "the receipt's id, time, tool, class and output hash"))
}

func (c *receiptCheck) inputs() error {
	if _, stated := c.o["input_hash"]; !stated {
		return nil
	}
	inputs, shown := c.inside["inputs"]
	if !shown {
		c.Caveats = append(c.Caveats, "its payload has no inputs to hold input_hash to")
		return c.commits("input_hash", nil, "")
	}
	d, err := Hash(inputs)
	return cmp.Or(err, c.commits("input_hash", &d, "the payload's inputs"))
}

// toolName keeps a tool from being renamed outside the payload that names it.
func (c *receiptCheck) toolName() error {
	name, _ := c.inside.Text("tool")
	if tool, err := strictjson.ReadObject(c.inside["tool"]); err == nil {
		name, _ = tool.Text("name")
	}
	if name != "" && name != c.Tool {
		return fmt.Errorf("its tool is %s, but the payload has %s", text.Quote(c.Tool), text.Quote(name))
	}
	c.ToolInPayload = name != ""
	return nil
}

// binding keeps a class from being changed without changing the output hash.
func (c *receiptCheck) binding() error {
	version, err := c.inside.Text("receipt_schema_version")
	claims, _ := strictjson.ReadObject(c.inside["issuer_claims"])
	class, _ := claims.Text("provenance_class")
	legacy := err == nil && isLegacy(cmp.Or(version, c.version))
	switch {
	case legacy && class == "":
		c.Caveats = append(c.Caveats, "under its legacy schema, the output hash does not cover its class")
		return nil
	case !legacy && version != c.version:
		return errors.New("the payload does not have the receipt's receipt_schema_version")
	case class != c.Provenance:
		return fmt.Errorf("provenance_class is %s, but the payload has %s", text.Quote(c.Provenance), text.Quote(class))
	}
	c.ClassInPayload = true
	return nil
}
