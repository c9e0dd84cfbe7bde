package doctor

import (
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/httpapi"
)

// expiryNotice is how long before its end a certificate gets a warning.
const expiryNotice = 7 * 24 * time.Hour

// httpAPI examines what the configuration's own warnings leave out.
func (e Exam) httpAPI() []Finding {
	c := chart{subject: "api"}
	cfg := e.Config.API
	if !cfg.IsOn() {
		return nil
	}
	const renew = "renew it, and reload the daemon"
	certificate, err := httpapi.LoadCertificate(cfg)
	switch {
	case err != nil:
		c.note(Fail, err.Error(), "api.tls_cert and api.tls_key must name PEM files that belong together, and that the daemon's user can read")
	case certificate == nil && cfg.Listen.IsLoopback():
		c.pass("it is set to serve plain HTTP on %s, which only this machine can reach", cfg.Listen.Address)
	case certificate == nil: // a warning says that tokens are exposed
	case time.Now().After(certificate.Leaf.NotAfter):
		c.note(Fail, "its certificate expired at "+certificate.Leaf.NotAfter.Format(time.RFC3339), renew)
	case time.Until(certificate.Leaf.NotAfter) < expiryNotice:
		c.note(Warn, "its certificate expires at "+certificate.Leaf.NotAfter.Format(time.RFC3339), renew)
	default:
		c.pass("it is set to serve HTTPS on %s, with a certificate that lasts until %s", cfg.Listen.Address, certificate.Leaf.NotAfter.Format(time.RFC3339))
	}
	return c.findings
}
