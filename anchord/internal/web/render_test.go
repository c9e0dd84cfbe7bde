package web

import (
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAPageThatCouldNotBeFilledDoesNotSayAllIsWell(t *testing.T) {
	reply := httptest.NewRecorder()
	frame{Title: "Anchors", Verdict: "All is well"}.unavailable(reply, errors.New("it took too long"))
	if page := reply.Body.String(); strings.Contains(page, "All is well") || !strings.Contains(page, "<title>1 problem needs you") {
		t.Errorf("got %s", page)
	}
}
