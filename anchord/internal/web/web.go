// Package web serves the daemon's HTTP side: the status page, the health checks
// and the metrics. Nothing here changes anything.
package web

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/board"
)

// A Site is everything that is served.
type Site struct {
	Daemon         *board.Board
	Healthy, Ready func(context.Context) error
	Metrics        http.Handler
	// Hosts are the names, besides its own addresses, under which it is reached.
	Hosts []string
}

const (
	timeout = 5 * time.Second
	// The script and the style are files, so that no text on a page can run.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Handler returns the site's routes.
func (s *Site) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe("alive", "not healthy", s.Healthy))
	mux.Handle("GET /readyz", probe("ready", "not ready", s.Ready))
	mux.Handle("GET /metrics", s.Metrics)
	mux.Handle("GET /assets/{file}", http.FileServerFS(assets))
	mux.HandleFunc("GET /{$}", s.front)
	mux.HandleFunc("GET /anchors", s.anchors)
	mux.HandleFunc("GET /waiting", s.waiting)
	mux.HandleFunc("GET /anchor", s.anchor)
	mux.HandleFunc("GET /bundle", s.download(bundleFile, "application/json", s.Daemon.Bundle))
	mux.HandleFunc("GET /policy", s.download(policyFile, "application/toml", s.policy))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if !s.isOurs(r) {
			http.Error(w, "this daemon does not go by that host name; if it should, list the name in http.hosts", http.StatusMisdirectedRequest)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		mux.ServeHTTP(w, r.WithContext(ctx))
	})
}

// isOurs stops another site from reading the pages through the operator's
// browser, by pointing a name of its own at this address.
func (s *Site) isOurs(r *http.Request) bool {
	host := hostname(r.Host)
	addr, _ := netip.ParseAddr(host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return host == "localhost" || addr.IsLoopback() || addr.IsUnspecified() ||
		local != nil && host == hostname(local.String()) ||
		slices.ContainsFunc(s.Hosts, func(name string) bool { return host == hostname(name) })
}

// hostname returns the normal form of a host, without its port.
func hostname(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.Trim(host, "[]. "))
}

func probe(good, bad string, check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if err := check(ctx); err != nil {
			http.Error(w, fmt.Sprintf("%s: %v", bad, err), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, good)
	}
}
