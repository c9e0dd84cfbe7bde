package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

const (
	authorityTimeout = 10 * time.Second
	// longWait is how long anchors may await evidence of time before that is a problem.
	longWait = 15 * time.Minute

	authorityAdvice = "check tsa.url and the network, or name another authority and restart; " +
		"anchors complete meanwhile, and get their tokens once it answers, with that later time"
)

func (e Exam) authority(ctx context.Context) []Finding {
	c := chart{subject: "time-stamps"}
	address := e.Config.TSA.URL
	if address.Secret() == "" {
		c.note(Warn, "no time-stamp authority is set, and its evidence cannot be added afterwards", "set tsa.url to an RFC 3161 authority that your auditors trust")
		return c.findings
	}
	ctx, cancel := context.WithTimeout(ctx, authorityTimeout)
	defer cancel()
	if !e.AskAuthority {
		if err := reach(ctx, address.Secret()); err != nil {
			c.note(Fail, fmt.Sprintf("%s is unavailable: %v", address, err), authorityAdvice)
		} else {
			c.pass("%s is reachable; it is asked for a token only with --ask-authority", address)
		}
		return c.findings
	}
	if statement, err := askForToken(ctx, address.Secret()); err != nil {
		c.note(Fail, fmt.Sprintf("%s gave no token that can be used: %v", address, err), authorityAdvice)
	} else {
		c.pass("%s gave a token dated %s; whether auditors trust its root was not checked", address, statement.Time.UTC().Format(time.RFC3339))
	}
	return c.findings
}

// reach asks for no token, since an authority may charge for each. Most answer such
// a request with an error, so only the statuses of an outage count against one.
func reach(ctx context.Context, authority string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, authority, nil)
	if err != nil {
		return errors.New("its URL is not valid")
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err // the URL may hold a password
	} else if err != nil {
		return err
	}
	if resp.StatusCode >= http.StatusBadGateway {
		err = fmt.Errorf("HTTP status %d", resp.StatusCode)
	}
	return errors.Join(err, resp.Body.Close())
}

// askForToken asks about an event that is made for the purpose and never published.
func askForToken(ctx context.Context, authority string) (stamp.Statement, error) {
	key, err := relay.GenerateKey()
	if err != nil {
		return stamp.Statement{}, err
	}
	passport, err := anchor.BuiltIn(anchor.RFC6962)
	if err != nil {
		return stamp.Statement{}, err
	}
	ev, err := anchor.Claim{Source: "doctor", Passport: passport}.Sign(key, time.Now())
	if err != nil {
		return stamp.Statement{}, err
	}
	_, statement, err := stamp.Request(ctx, http.DefaultClient, authority, ev)
	return statement, err
}

// attesters reports what the running daemon has met.
func attesters(running *overview.Figures) []Finding {
	if running == nil {
		return nil
	}
	c := chart{subject: "time-stamps"}
	for _, a := range running.Attesters {
		waiting := fmt.Sprintf("anchors that await a token: %d, the oldest for %s", a.Waiting, running.Age(a.WaitingSince))
		switch {
		case a.Bitcoin != nil:
			c.findings = append(c.findings, bitcoinProofs(running, a)...)
		case a.Waiting == 0:
		case a.Trouble != "":
			c.note(Fail, waiting+"; "+a.Trouble, "if the authority limits requests, set tsa.rate to what it allows; otherwise "+authorityAdvice)
		case running.At.Sub(a.WaitingSince) > longWait:
			c.note(Warn, waiting, "raise tsa.rate if the authority allows that, or set batch.window, so that many roots share a token")
		}
	}
	return c.findings
}
