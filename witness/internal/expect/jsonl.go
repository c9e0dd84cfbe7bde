package expect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

func (l *List) readJSONLines(content string) error {
	number := 0
	for line := range strings.Lines(content) {
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		cells, err := l.cellsOf([]byte(line))
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if err := l.add(number, cells, func(c column) string { return string(c) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *List) cellsOf(line []byte) (map[column]string, error) {
	object, err := strictjson.ReadObject(line)
	if err != nil {
		return nil, fmt.Errorf("each line must be one whole JSON object, with no member twice: %w", err)
	}
	cells := map[column]string{}
	for _, member := range slices.Sorted(maps.Keys(object)) {
		c, isRead := columnNamed(member)
		if !isRead {
			l.noteUnused(member)
			continue
		}
		if _, repeated := cells[c]; repeated {
			return nil, fmt.Errorf("%s is given twice", c)
		}
		if cells[c], err = cellOf(object[member]); err != nil {
			return nil, strictjson.In(string(c), err)
		}
	}
	return cells, nil
}

// cellOf takes a number as it is written, since a run or a time may be one.
func cellOf(value jsontext.Value) (string, error) {
	switch value.Kind() {
	case 'n':
		return "", nil
	case '0':
		return string(value), nil
	default:
		return strictjson.String(value)
	}
}
