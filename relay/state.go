package relay

import "context"

// State reports whether the client is connected now, and if not, why it last
// failed. It never waits.
func (c *Client) State() (connected bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.link.session; s != nil {
		return s.ctx.Err() == nil, context.Cause(s.ctx)
	}
	return false, c.link.err
}
