package witness_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// An auditor checks a bundle that they were handed, without asking any relay.
func ExampleCheck() {
	policyFile, err := os.Open("testdata/policy-v1.toml")
	if err != nil {
		log.Fatal(err)
	}
	bundleFile, err := os.Open("testdata/bundle-v1.json")
	if err != nil {
		log.Fatal(err)
	}
	q := witness.Query{Offline: true}
	if q.Policy, err = policy.Read(policyFile); err != nil {
		log.Fatal(err)
	}
	if q.Target, err = witness.ReadTarget(bundleFile); err != nil {
		log.Fatal(err)
	}

	report, err := witness.Check(context.Background(), q)
	if err != nil {
		log.Fatal(err)
	}
	for _, question := range []witness.Question{witness.Signer, witness.Witnessed, witness.Root} {
		finding := report.Findings[question]
		fmt.Printf("%s: %s. %s\n", question, finding.Status, finding.Detail)
	}
	fmt.Println("all that the policy requires:", report.Meets())
	fmt.Println("the signer and the root alone:", report.Meets(witness.Signer, witness.Root))
	// Output:
	// signer: pass. It is signed by a key that you named.
	// witnessed: unchecked. No relay was asked, and no watcher that you trust has observed it.
	// root: pass. Under the signed passport, the steps give the anchored root.
	// all that the policy requires: unknown
	// the signer and the root alone: pass
}
