package relay

import "github.com/coder/websocket"

// A browser makes the connection itself, and takes no HTTP client.
func (*Client) dialOptions() *websocket.DialOptions { return nil }
