// Builds trees with merkletreejs and @openzeppelin/merkle-tree over their options.
// The witness on the PATH must give each root, and find a passport for it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { keccak_256 } from "@noble/hashes/sha3.js";
import { SimpleMerkleTree, StandardMerkleTree } from "@openzeppelin/merkle-tree";
import { MerkleTree } from "merkletreejs";

/** @typedef {NonNullable<ConstructorParameters<typeof MerkleTree>[2]>} Options */
/** @typedef {Record<string, string>} Rules The flags that give a passport's rules. */

/** @param {Buffer | string} data */
const sha256 = (data) => createHash("sha256").update(data).digest();
/** @param {Buffer} data */
const keccak256 = (data) => Buffer.from(keccak_256(data));
/** @param {Buffer[]} pair */
const asHexText = (pair) => Buffer.from(Buffer.concat(pair).toString("hex"));

// 5 and 6 have odd nodes on different levels, and 11 on several.
const counts = [1, 2, 5, 6, 11];
const searchedCount = 11;

/**
 * Each row is one choice: the library's ways, each with the rules that state it.
 * @type {[Options, Rules][][]}
 */
const merkletreejsChoices = [
  [[{}, { "leaf-hash": "none" }], [{ hashLeaves: true }, { "leaf-hash": "once" }]],
  [
    [{}, {}],
    [{ sortLeaves: true }, { "leaf-order": "sorted" }],
    [{ sortPairs: true }, { "pair-order": "sorted" }],
    [{ sort: true }, { "leaf-order": "sorted", "pair-order": "sorted" }],
  ],
  [
    [{}, { "odd-node-rule": "promote" }],
    [{ duplicateOdd: true }, { "odd-node-rule": "duplicate" }],
    [{ fillDefaultHash: Buffer.alloc(32) }, { "odd-node-rule": "pad" }],
  ],
  [[{}, {}], [{ concatenator: asHexText }, { "node-encoding": "hex" }]],
];

/**
 * @param {[Options, Rules][][]} choices
 * @returns {[Options, Rules][]}
 */
function combinations([first, ...rest]) {
  if (!first) {
    return [[{}, {}]];
  }
  return combinations(rest).flatMap(([options, rules]) =>
    first.map(([o, r]) => /** @type {[Options, Rules]} */ ([{ ...options, ...o }, { ...rules, ...r }])));
}

/**
 * @param {string[]} leaves The manifest, which goes to standard input.
 * @param {string[]} args
 */
function witness(leaves, ...args) {
  return execFileSync("witness", args, { input: JSON.stringify(leaves), encoding: "utf8", stdio: "pipe" });
}

/**
 * @param {string[]} leaves
 * @param {Rules} rules
 */
function ourRoot(leaves, rules) {
  const flags = Object.entries(rules).map(([name, value]) => `--${name}=${value}`);
  return "0x" + witness(leaves, "root", "-", ...flags).trim();
}

let agreed = 0;

/**
 * @param {string[]} leaves In hex.
 * @param {Rules} stated
 * @param {string} root The library's.
 */
function agree(leaves, stated, root) {
  const rules = { "leaf-rule": "raw", encoding: "hex", ...stated };
  const about = `${leaves.length} leaves under ${JSON.stringify(rules)}`;
  assert.equal(ourRoot(leaves, rules), root, about);
  if (leaves.length === searchedCount) {
    const found = JSON.parse(witness(leaves, "passport", "-", "--root", root));
    for (const [flag, value] of Object.entries(rules)) {
      if (flag !== "construction") {
        assert.equal(found[flag.replaceAll("-", "_")], value, `the search's ${flag}, for ${about}`);
      }
    }
  }
  agreed++;
}

for (const count of counts) {
  const leaves = Array.from({ length: count }, (_, i) => sha256(`leaf ${i}`));
  const hex = leaves.map((leaf) => "0x" + leaf.toString("hex"));

  for (const [hash, hashFunction] of Object.entries({ sha256, keccak256 })) {
    for (const [options, rules] of combinations(merkletreejsChoices)) {
      agree(hex, { hash, ...rules }, new MerkleTree(leaves, hashFunction, options).getHexRoot());
    }
  }
  agree(hex, { construction: "bitcoin" }, new MerkleTree(leaves, sha256, { isBitcoinTree: true }).getHexRoot());

  // The ABI encoding of a bytes32 and a uint256 is their 64 bytes.
  const values = hex.map((leaf, i) => [leaf, String(i)]);
  const encoded = hex.map((leaf, i) => leaf + i.toString(16).padStart(64, "0"));
  agree(encoded, { construction: "openzeppelin/standard" }, StandardMerkleTree.of(values, ["bytes32", "uint256"]).root);

  for (const sortLeaves of [true, false]) {
    const heap = { hash: "keccak256", "odd-node-rule": "heap", "pair-order": "sorted", "leaf-order": sortLeaves ? "sorted" : "given" };
    agree(encoded, { ...heap, "leaf-hash": "twice" }, StandardMerkleTree.of(values, ["bytes32", "uint256"], { sortLeaves }).root);
    agree(hex, { ...heap, "leaf-hash": "none" }, SimpleMerkleTree.of(hex, { sortLeaves }).root);
  }
}
console.log(`${agreed} roots agree`);
