package request

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// readConsistency takes the spellings that the request's other counts and hashes do.
func readConsistency(o strictjson.Object) ([]anchor.Consistency, error) {
	if !o.Has("consistency") {
		return nil, nil
	}
	elements, err := strictjson.Split(o["consistency"])
	if err != nil {
		return nil, strictjson.In("consistency", err)
	}
	var proofs []anchor.Consistency
	for i, element := range elements {
		proof, err := readProof(element)
		if err != nil {
			return nil, strictjson.In(fmt.Sprintf("consistency[%d]", i), err)
		}
		proofs = append(proofs, proof)
	}
	return proofs, nil
}

func readProof(data jsontext.Value) (proof anchor.Consistency, err error) {
	o, err := strictjson.ReadObject(data)
	if err != nil {
		return proof, err
	}
	if err := o.Only("leaf_count", "root", "path"); err != nil {
		return proof, err
	}
	if !o.Has("leaf_count") || !o.Has("root") || !o.Has("path") {
		return proof, errors.New("needs leaf_count, root and path")
	}
	count, err := strictjson.Integer(o["leaf_count"])
	if err != nil {
		return proof, strictjson.In("leaf_count", err)
	}
	if !count.IsUint64() {
		return proof, errors.New("leaf_count: is not a count of leaves")
	}
	proof.LeafCount = count.Uint64()
	proof.Root, err = readHash(o["root"])
	if err != nil {
		return proof, strictjson.In("root", err)
	}
	path, err := strictjson.Split(o["path"])
	if err != nil {
		return proof, strictjson.In("path", err)
	}
	for i, element := range path {
		hash, err := readHash(element)
		if err != nil {
			return proof, strictjson.In(fmt.Sprintf("path[%d]", i), err)
		}
		proof.Path = append(proof.Path, hash)
	}
	return proof, nil
}

func readHash(data jsontext.Value) (digest.Digest, error) {
	s, err := strictjson.String(data)
	if err != nil {
		return digest.Digest{}, err
	}
	return digest.Parse(s)
}
