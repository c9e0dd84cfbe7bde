package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Question is the name of a finding.
type Question string

// The questions. Package witness says what each asks.
const (
	Signature    Question = "signature"
	Signer       Question = "signer"
	Witnessed    Question = "witnessed"
	Time         Question = "time"
	History      Question = "history"
	Receipts     Question = "receipts"
	Manifest     Question = "manifest"
	Construction Question = "construction"
	Root         Question = "root"
	Consistency  Question = "consistency"
	Effect       Question = "effect"
)

// Questions lists the questions in the order in which they are reported.
func Questions() []Question {
	return []Question{Signature, Signer, Witnessed, Time, History, Receipts, Manifest, Construction, Root, Consistency, Effect}
}

// A Finding is the answer to one question.
type Finding struct {
	Status Status `json:"status"`
	// Detail is one or more whole sentences.
	Detail string `json:"detail"`
}

// A Status is the short form of an answer.
type Status string

// The statuses. Package witness says what each means.
const (
	Pass      Status = "pass"
	Fail      Status = "fail"
	Unchecked Status = "unchecked"
	Unknown   Status = "unknown"
)

func finding(status Status, format string, args ...any) Finding {
	return Finding{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// with adds a sentence to the detail, unless it is empty.
func (f Finding) with(sentence string) Finding {
	f.Detail = strings.TrimSpace(f.Detail + " " + sentence)
	return f
}

// and is with for a sentence that needs formatting.
func (f Finding) and(format string, args ...any) Finding { return f.with(fmt.Sprintf(format, args...)) }

// Worst returns the first finding that failed, or else the first that is unknown.
func Worst(findings []Finding) (worst Finding, found bool) {
	for _, status := range []Status{Fail, Unknown} {
		if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Status == status }); i >= 0 {
			return findings[i], true
		}
	}
	return Finding{}, false
}

// Count writes "1 step" or "2 steps".
func Count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }
