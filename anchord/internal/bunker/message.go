package bunker

import (
	"crypto/aes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip04"
	"github.com/nbd-wtf/go-nostr/nip44"

	"github.com/nostranchor/nostr-anchor/relay"
)

// A request is what the client sends, encrypted in an event of kind 24133.
type request struct {
	ID     string   `json:"id"`
	Method string   `json:"method"`
	Params []string `json:"params"`
}

// A reply comes back the same way, with its request's id.
type reply struct {
	ID     string `json:"id"`
	Result string `json:"result"`
	Error  string `json:"error"`
}

// approvalLink returns the link of a reply that only says that a person must approve
// the request. The real reply may follow.
func (r reply) approvalLink() (link string, ok bool) { return r.Error, r.Result == "auth_url" }

// A conversation encrypts and decrypts the messages between one client and one signer.
type conversation struct {
	client   *relay.Key
	peer     relay.PublicKey
	nip44Key [32]byte
	nip04Key []byte
}

func newConversation(client *relay.Key, peer relay.PublicKey) (*conversation, error) {
	nip44Key, nip44Err := nip44.GenerateConversationKey(peer.String(), client.SecretHex())
	nip04Key, nip04Err := nip04.ComputeSharedSecret(peer.String(), client.SecretHex())
	return &conversation{client, peer, nip44Key, nip04Key}, errors.Join(nip44Err, nip04Err)
}

// replies matches the events that the signer sends to this client.
func (c *conversation) replies() nostr.Filter {
	return nostr.Filter{
		Kinds:   []int{nostr.KindNostrConnect},
		Authors: []string{c.peer.String()},
		Tags:    nostr.TagMap{"p": {c.client.Public().String()}},
	}
}

func (c *conversation) encode(r request) (*nostr.Event, error) {
	plain, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	if len(plain) > nip44.MaxPlaintextSize {
		return nil, fmt.Errorf("the request is %d bytes long, and NIP-44 carries at most %d", len(plain), nip44.MaxPlaintextSize)
	}
	content, err := nip44.Encrypt(string(plain), c.nip44Key)
	if err != nil {
		return nil, err
	}
	ev := &nostr.Event{Kind: nostr.KindNostrConnect, CreatedAt: nostr.Now(), Tags: nostr.Tags{{"p", c.peer.String()}}, Content: content}
	return ev, c.client.Sign(ev)
}

// decode reads an event whose signature has been checked.
func (c *conversation) decode(ev *nostr.Event) (r reply, err error) {
	plain, err := c.decrypt(ev.Content)
	if err != nil {
		return r, errors.New("it cannot be decrypted")
	}
	if json.Unmarshal([]byte(plain), &r) != nil {
		// The decoder's own error may quote the reply, and so the secret.
		return r, errors.New(`it is not JSON with "id", "result" and "error" as text`)
	}
	return r, nil
}

// decrypt also reads NIP-04, in which some older signers reply.
func (c *conversation) decrypt(content string) (string, error) {
	ciphertext, iv, isNIP04 := strings.Cut(content, "?iv=")
	if !isNIP04 {
		return nip44.Decrypt(content, c.nip44Key)
	}
	// The library panics at any other lengths.
	if decodedLength(iv) != aes.BlockSize || decodedLength(ciphertext)%aes.BlockSize != 0 {
		return "", errors.New("not whole blocks")
	}
	return nip04.Decrypt(content, c.nip04Key)
}

// decodedLength is -1 for what is not base64.
func decodedLength(s string) int {
	data, err := base64.StdEncoding.DecodeString(s)
	if err != nil {
		return -1
	}
	return len(data)
}
