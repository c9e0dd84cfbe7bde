package main

import (
	"bytes"
	"context"
	"net"
	"time"
)

// proxy passes connections on to target, with a delay in each direction.
func proxy(l net.Listener, target string, delay time.Duration) error {
	for {
		client, err := l.Accept()
		if err != nil {
			return err
		}
		server, err := new(net.Dialer).DialContext(context.Background(), "tcp", target)
		if err != nil {
			return err
		}
		go copyLate(server, client, delay)
		go copyLate(client, server, delay)
	}
}

// copyLate reads on while earlier bytes wait their turn, so that the delay is
// distance and no limit on bandwidth.
func copyLate(dst, src net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan chunk, 4096)
	go func() {
		defer close(inFlight)
		buf := make([]byte, 64<<10)
		for {
			n, err := src.Read(buf)
			if err != nil {
				return
			}
			inFlight <- chunk{bytes.Clone(buf[:n]), time.Now().Add(delay)}
		}
	}()
	for c := range inFlight {
		time.Sleep(time.Until(c.due))
		_, _ = dst.Write(c.data) // if dst is gone, the other direction closes src
	}
	_ = dst.Close()
}
