package anchord_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// A fault is one way for a write to fail.
type fault string

const (
	lost    fault = "lost"    // the server never sees it
	applied fault = "applied" // the server stores it, and the writer is told of a failure
)

// A saboteur stands between one daemon and NATS, and fails the first write that
// matches.
type saboteur struct {
	url   string
	match *regexp.Regexp // over the subject, a space, and the message
	fault fault
	// fatal makes that write the last that passes, as in a crash, until cut is
	// cleared.
	fatal bool

	// silencing drops, with no answer, every message whose subject has the first
	// match in it.
	silencing bool
	silenced  atomic.Pointer[string]

	// severed drops every message with no answer, as a broken network does.
	severed atomic.Bool

	struck, cut atomic.Bool
}

func (s *saboteur) listen(t *testing.T, target string) {
	t.Helper()
	l := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	s.url = l.Addr().String()
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for daemon, err := l.Accept(); err == nil; daemon, err = l.Accept() {
			go func() {
				defer func() { _ = daemon.Close() }()
				if upstream, err := new(net.Dialer).DialContext(context.Background(), "tcp", target); err == nil {
					go func() { _, _ = io.Copy(daemon, upstream); _ = daemon.Close() }()
					s.relay(bufio.NewReader(daemon), upstream)
					_ = upstream.Close()
				}
			}()
		}
	}()
}

// relay passes on the client's half of the NATS protocol.
func (s *saboteur) relay(from *bufio.Reader, to io.Writer) {
	for {
		line, err := from.ReadString('\n')
		if err != nil {
			return
		}
		if fields := strings.Fields(line); fields[0] == "PUB" || fields[0] == "HPUB" {
			body := make([]byte, must(strconv.Atoi(fields[len(fields)-1]))+len("\r\n"))
			if _, err := io.ReadFull(from, body); err != nil {
				return
			}
			line = s.tamper(fields, string(body))
		}
		if _, err := io.WriteString(to, line); err != nil {
			return
		}
	}
}

// tamper returns what to send in place of: PUB SUBJECT [REPLY] SIZE, or HPUB
// with two sizes.
func (s *saboteur) tamper(fields []string, body string) string {
	write := func(fields []string) string { return strings.Join(fields, " ") + "\r\n" + body }
	if s.severed.Load() {
		return ""
	}
	if s.silencing {
		if found := s.match.FindString(fields[1]); found != "" {
			s.silenced.CompareAndSwap(nil, &found)
			if found == *s.silenced.Load() {
				return ""
			}
		}
		return write(fields)
	}
	how := lost
	switch subject := fields[1]; {
	case s.cut.Load() && (strings.HasPrefix(subject, "anchord.") || strings.HasPrefix(subject, "$JS.ACK.")):
	case s.match.MatchString(subject+" "+body) && !s.struck.Swap(true):
		how = s.fault
		s.cut.Store(s.fatal)
	default:
		return write(fields)
	}
	var out string
	if hasReply := len(fields) == len(fields[0])+1; hasReply {
		// The server echoes this to the writer, as if it were its own answer.
		const failure = `{"error":{"code":503,"err_code":10077,"description":"injected failure"}}`
		out, fields = fmt.Sprintf("PUB %s %d\r\n%s\r\n", fields[2], len(failure), failure), slices.Delete(fields, 2, 3)
	}
	if how == applied {
		out = write(fields) + out
	}
	return out
}
