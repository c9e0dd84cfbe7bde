package names

import (
	"slices"
	"strings"
)

// HasSourceSubject reports whether a source may make the call about its own anchors.
// The other calls are the operator's.
func (c Call) HasSourceSubject() bool {
	return slices.Contains([]Call{Status, Find, List, Bundle, Use, Redeem, Done}, c)
}

// SourceCall is where a call is answered for one source alone.
func (p Prefix) SourceCall(source string, c Call) string {
	return p.Under("source." + source + "." + string(c))
}

// SourceOf returns the source in a subject from [Prefix.Submit] or [Prefix.SourceCall],
// and "" for any other subject.
func (p Prefix) SourceOf(subject string) string {
	if source, ok := strings.CutPrefix(subject, p.Submit("")); ok {
		return source
	}
	if rest, ok := strings.CutPrefix(subject, p.Under("source.")); ok {
		source, _, _ := strings.Cut(rest, ".")
		return source
	}
	return ""
}
