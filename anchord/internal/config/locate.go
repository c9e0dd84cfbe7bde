package config

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A locatedKey is a key, or an element of an array, where it is written.
type locatedKey struct {
	// name is as in "relays[2].url", and parts is then "relays" and "url".
	name         string
	parts        []string
	line, column int
}

// maxDepth is as deep as any setting lies: a member of a passport of an input.
const maxDepth = 4

// A locator lists the keys of a document in order. The decoder gives a place only
// for its own errors, and most faults are found after it has finished.
type locator struct {
	data []byte
	keys []locatedKey
	// line is that of the byte at offset, and starts at lineStart.
	offset, line, lineStart int
}

// locate takes a document that is known to parse.
func locate(data []byte) []locatedKey {
	l := locator{data: data, line: 1}
	var p unstable.Parser
	p.Reset(data)
	var table locatedKey
	counts := map[string]int{}
	for p.NextExpression() {
		node := p.Expression()
		if node.Kind == unstable.KeyValue {
			l.markValue(l.markKey(table, node, nil), node.Value(), 1)
			continue
		}
		table = l.markKey(locatedKey{}, node, counts)
		if node.Kind == unstable.ArrayTable {
			counts[table.name]++
			table.name = fmt.Sprintf("%s[%d]", table.name, counts[table.name])
			l.keys = append(l.keys, table)
		}
	}
	return l.keys
}

// markKey notes each part of a dotted key. A header that leads through an array of
// tables, whose lengths are in counts, means its last table.
func (l *locator) markKey(k locatedKey, node *unstable.Node, counts map[string]int) locatedKey {
	for parts := node.Key(); parts.Next() && len(k.parts) < maxDepth; {
		if n := counts[k.name]; n > 0 {
			k.name = fmt.Sprintf("%s[%d]", k.name, n)
		}
		part := string(parts.Node().Data)
		k.name = strings.TrimPrefix(k.name+"."+part, ".")
		k.parts = append(slices.Clip(k.parts), part)
		k = l.mark(k, parts.Node())
	}
	return k
}

// markValue notes what is inside an inline table or an array.
func (l *locator) markValue(k locatedKey, node *unstable.Node, depth int) {
	children := node.Children()
	for i := 1; depth < maxDepth && children.Next(); i++ {
		child := children.Node()
		if node.Kind == unstable.InlineTable {
			l.markValue(l.markKey(k, child, nil), child.Value(), depth+1)
			continue
		}
		element := k
		element.name = fmt.Sprintf("%s[%d]", k.name, i)
		l.markValue(l.mark(element, child), child, depth+1)
	}
}

// mark gives a node that has no place of its own, such as an array, that of the last one.
func (l *locator) mark(k locatedKey, node *unstable.Node) locatedKey {
	passed := l.data[l.offset:max(l.offset, int(node.Raw.Offset))]
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		l.line += bytes.Count(passed, []byte("\n"))
		l.lineStart = l.offset + last + 1
	}
	l.offset += len(passed)
	k.line, k.column = l.line, l.offset-l.lineStart+1
	l.keys = append(l.keys, k)
	return k
}

// keyAt returns the last key that starts no later than a fault does.
func keyAt(keys []locatedKey, fault *toml.DecodeError) (found locatedKey) {
	line, column := fault.Position()
	for _, k := range keys {
		if k.line < line || k.line == line && k.column <= column {
			found = k
		}
	}
	return found
}
