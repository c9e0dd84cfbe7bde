package overview

import (
	"strings"
	"time"
)

// A Reload is what the latest reading of the configuration left undone.
type Reload struct {
	At time.Time
	// Refusal says why nothing was applied.
	Refusal string
	// NeedRestart lists the keys whose new values were not applied.
	NeedRestart []string
}

// reloadProblems matter since the operator may believe that a token is revoked, or TLS is on.
func (f Figures) reloadProblems() []Problem {
	switch r := f.Reload; {
	case r.Refusal != "":
		return []Problem{{
			Key: "reload", Urgency: Act, What: "The configuration was not reloaded", Detail: r.Refusal, Since: r.At,
			Advice: "The earlier relays and tokens still apply. Mend the file, and reload again.",
		}}
	case len(r.NeedRestart) > 0:
		return []Problem{{
			Key: "reload", Urgency: Act, What: "Some changes to the configuration are not in force", Since: r.At,
			Detail: strings.Join(r.NeedRestart, ", "), Advice: "A reload cannot apply these keys. Restart the daemon.",
		}}
	}
	return nil
}
