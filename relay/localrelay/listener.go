package localrelay

import (
	"net"
	"sync"
)

// A listener tracks its connections, because http.Server forgets those that
// become WebSockets.
type listener struct {
	net.Listener

	mu      sync.Mutex
	offline bool
	conns   map[*conn]bool
}

type conn struct {
	net.Conn
	from *listener
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if c := (&conn{Conn: raw, from: l}); l.admit(c) {
			return c, nil
		}
		_ = raw.Close()
	}
}

func (l *listener) admit(c *conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.offline {
		l.conns[c] = true
	}
	return !l.offline
}

func (l *listener) setOnline(online bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.offline = !online; l.offline {
		for c := range l.conns {
			_ = c.Conn.Close()
		}
		clear(l.conns)
	}
}

func (c *conn) Close() error {
	c.from.mu.Lock()
	delete(c.from.conns, c)
	c.from.mu.Unlock()
	return c.Conn.Close()
}
