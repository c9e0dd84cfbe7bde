package anchord_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
)

var openAPI = sync.OnceValues(func() (*openapi3.T, routers.Router) {
	doc := must(openapi3.NewLoader().LoadFromFile("../docs/openapi.yaml"))
	// Each daemon has a port of its own.
	doc.Servers = nil
	// It refuses a document that is not valid OpenAPI.
	return doc, must(legacy.NewRouter(doc))
})

const apiOn = "api.listen = '127.0.0.1:0'\n"

func tokenOf(source string) string { return "secret of " + source }

func apiClient(source string) string {
	return fmt.Sprintf("\n[[api.clients]]\nsource = %q\ntoken_sha256 = %q\n", source, config.HashToken(tokenOf(source)))
}

// A caller makes HTTP requests with one Authorization header.
type caller struct {
	*rig
	authorization string
	client        *http.Client
}

func (r *rig) as(source string) caller {
	return caller{r, "Bearer " + tokenOf(source), http.DefaultClient}
}

type httpReply struct {
	status int
	header http.Header
	body   string
}

// call takes a route such as "GET /v1/anchors". It holds the reply to the OpenAPI file.
func (c caller) call(route, body string) httpReply {
	c.Helper()
	method, path, _ := strings.Cut(route, " ")
	req := must(http.NewRequestWithContext(c.Context(), method, c.info.APIURL+path, strings.NewReader(body)))
	req.Header.Set("Authorization", c.authorization)
	resp, err := c.client.Do(req)
	if err != nil {
		c.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	reply := httpReply{resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
	if err := c.validate(req, reply); err != nil {
		c.Errorf("%s: the reply %d %s is not as openapi.yaml says: %v", route, reply.status, reply.body, err)
	}
	return reply
}

func (c caller) validate(req *http.Request, reply httpReply) error {
	_, router := openAPI()
	route, parameters, err := router.FindRoute(req)
	if err != nil && reply.status >= http.StatusBadRequest {
		return nil // the daemon has no such route either
	} else if err != nil {
		return err
	}
	return openapi3filter.ValidateResponse(c.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: route, PathParams: parameters},
		Status:                 reply.status,
		Header:                 reply.header,
		Body:                   io.NopCloser(strings.NewReader(reply.body)),
		Options:                &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

// expect requires a status, and some text in the body.
func (c caller) expect(route, body string, status int, text string) httpReply {
	c.Helper()
	reply := c.call(route, body)
	if reply.status != status || !strings.Contains(reply.body, text) {
		c.Errorf("%s: got %d %s, want %d with %s", route, reply.status, reply.body, status, text)
	}
	return reply
}
