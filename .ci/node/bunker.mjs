// A remote signer (NIP-46) from applesauce, which shares no code with ours. It talks with
// one key and signs with another, takes one client, and forgets that when it stops.
//
//   node bunker.mjs RELAY SIGNING_KEY_FILE TALKING_KEY_FILE URI_FILE
import { readFileSync, writeFileSync } from "node:fs";
import { NostrConnectProvider, PrivateKeySigner } from "applesauce-signers";
import { Relay, useWebSocketImplementation } from "nostr-tools/relay";
import { Observable } from "rxjs";
import WebSocket from "ws";

const [url, signingKeyFile, talkingKeyFile, uriFile] = process.argv.slice(2);

/** @param {string} file */
const keyIn = (file) => PrivateKeySigner.fromKey(readFileSync(file, "utf8").trim());

useWebSocketImplementation(WebSocket);
const relay = await Relay.connect(url);

// The provider subscribes anew when a client connects, and does not wait for the relay.
// A reply therefore waits here, or the client's next request could be lost.
/** @type {PromiseLike<void>} */
let subscribed = Promise.resolve();

const provider = new NostrConnectProvider({
  relays: [url],
  upstream: keyIn(signingKeyFile),
  signer: keyIn(talkingKeyFile),
  bunkerSecret: "open sesame+/&",
  subscriptionMethod: (_relays, filters) =>
    new Observable((subscriber) => {
      subscribed = new Promise((resolve) => {
        const subscription = relay.subscribe(filters, { onevent: (event) => subscriber.next(event), oneose: resolve });
        subscriber.add(() => subscription.close());
      });
    }),
  publishMethod: async (_relays, event) => {
    await subscribed;
    await relay.publish(event);
  },
});
await provider.start();
await subscribed;
writeFileSync(uriFile, await provider.getBunkerURI(), { mode: 0o600 });
console.log("listening");
