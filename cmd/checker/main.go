//go:build js

// Command checker is the WebAssembly program behind the page in site/. A worker
// runs it once for each check, with the request in a global variable, and the reader's
// files as its file system. docs/checker.md is its manual.
package main

import (
	"context"
	"log"
	"syscall/js"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/cmd/internal/checker"
)

func main() {
	var request checker.Request
	if err := json.Unmarshal([]byte(js.Global().Get("request").String()), &request); err != nil {
		log.Fatal(err)
	}
	for answer := range checker.Check(context.Background(), request) {
		data, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			log.Fatal(err)
		}
		js.Global().Call("postMessage", map[string]any{"answer": string(data)})
	}
}
