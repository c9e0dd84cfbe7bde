package metrics

import "github.com/nostranchor/nostr-anchor/anchord/internal/overview"

var (
	rivalScopes     = describe("rival_scopes", "Scopes and heads of series that have rivals, of which neither was cancelled or superseded.")
	strandedScopes  = describe("stranded_scopes", "Scopes whose anchors were all cancelled or superseded before any was acted on.")
	executions      = describe("unfinished_executions", "Executions that are redeemed and not done.", "once")
	oldestExecution = describe("oldest_unfinished_execution_seconds", "How long ago the oldest of those was redeemed, or 0.", "once")
)

func (s scrape) acting(f overview.Figures) {
	s.gauge(rivalScopes, float64(f.Acting.Contested.Count))
	s.gauge(strandedScopes, float64(f.Acting.Stranded.Count))
	for once, unfinished := range map[string]overview.Executions{"scope": f.Acting.ForScope, "anchor": f.Acting.ForAnchor} {
		s.gauge(executions, float64(unfinished.Count), once)
		s.gauge(oldestExecution, age(unfinished.Since(), f.At), once)
	}
}
