package relay

import "time"

// Penalty is the gap that the relay's complaints have imposed.
func (c *Client) Penalty() time.Duration {
	c.pacer.mu.Lock()
	defer c.pacer.mu.Unlock()
	return c.pacer.penalty
}
