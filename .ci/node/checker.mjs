// Uses the checker as a customer would, and holds each result to that of witness check
// --offline. cmd/testdata/interop/checker.txt makes the files.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, resolve } from "node:path";
import { assertReadable, desktop, openTab, phone } from "./reader.mjs";

const [site, screenshots, signer, stranger] = process.argv.slice(2);

// The site is served twice: alone, and with a policy and its roots beside it.
const server = createServer((request, response) => {
  const [, folder, name] = (request.url ?? "").split("/");
  const path = folder === "operator" && ["policy.toml", "roots.pem"].includes(name) ? name : `${site}/${name || "index.html"}`;
  const type = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" }[extname(path)] ?? "application/octet-stream";
  if (existsSync(path)) response.writeHead(200, { "Content-Type": type }).end(readFileSync(path));
  else response.writeHead(404).end();
}).listen(0, "127.0.0.1");
await once(server, "listening");
const origin = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

const { browser, page, strays } = await openTab();
/** @type {string[]} */
const requests = [];
page.context().on("request", (request) => request.url().startsWith("blob:") || requests.push(request.url()));
const devtools = await page.context().newCDPSession(page);

const settled = () => page.locator("#result[aria-busy=false]").waitFor();

/** @param {string} name */
const shoot = (name) => page.screenshot({ path: `${screenshots}/checker-${name}.png`, fullPage: true });

/** @param {string} folder */
async function open(folder) {
  await page.goto(`${origin}/${folder}/`);
  await settled();
  const own = requests.splice(0);
  assert(own.length > 0 && own.every((url) => url.startsWith(`${origin}/${folder}/`)), String(own));
}

/** @param {Record<string, string>} files by the id of their input */
async function pick(files) {
  for (const [id, path] of Object.entries(files)) await page.setInputFiles(`#${id}`, path);
}

/**
 * Drops files from the disk, as a file manager does.
 * @param {string} selector
 * @param {string[]} paths
 */
async function release(selector, paths) {
  await page.locator(selector).scrollIntoViewIfNeeded();
  const box = await page.locator(selector).boundingBox();
  assert(box);
  const data = { items: [], files: paths.map((path) => resolve(path)), dragOperationsMask: 1 };
  for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"])) {
    await devtools.send("Input.dispatchDragEvent", { type, x: box.x + box.width / 2, y: box.y + box.height / 2, data });
  }
}

/** @type {(selector: string, ...paths: string[]) => Promise<void>} */
async function drop(selector, ...paths) {
  await release(selector, paths);
  await page.locator(".chosen bdi").getByText(basename(paths[0]), { exact: true }).waitFor();
}

/** @param {string} field */
const remove = (field) => page.locator(`#${field}-slot button`).click();

/** @param {string} id */
async function saved(id) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click(`#${id}`)]);
  return readFileSync(await download.path(), "utf8");
}

/**
 * Requires the command's exit code, and the very same report from the page.
 * @param {0 | 1 | 3} code
 * @param {string} args
 */
async function assertSameAsCommand(code, args) {
  const command = spawnSync("witness", ["check", "--offline", "--json", "--html", "command.html", ...args.split(" ")], { encoding: "utf8", maxBuffer: Infinity });
  assert.equal(command.status, code, `${args}: ${command.stderr}`);
  await settled();
  assert.equal(await page.innerText("#state"), "", `${args}: ${await page.locator(".problem").allInnerTexts()}`);
  assert.equal(await page.innerText("#outcome h1"), { 0: "Requirements met", 1: "FAILED", 3: "Not settled" }[code], args);
  const expected = JSON.parse(command.stdout);
  assert.deepEqual({ ...JSON.parse(await saved("save-json")), checked_at: expected.checked_at }, expected, args);
  for (const [name, { status }] of Object.entries(expected.findings)) {
    assert.equal(await page.getAttribute(`#finding-${name}`, "class"), status, args);
  }
}

/**
 * @param {string} field
 * @param {RegExp} sentence
 */
async function assertRefused(field, sentence) {
  await settled();
  assert.match(await page.innerText(`#${field}-problem`), sentence);
  assert.equal(await page.locator("#outcome").count(), 0);
}

// With no key, nothing is checked, and the bundle's own key is not offered.
await open("plain");
await assertReadable(page);
await shoot("empty");
await drop("#form header", "invoice.txt", "invoice.json");
await settled();
assert.match(await page.innerText("#state"), /Type the signer's key/);
assert(!(await page.content()).includes(signer));

// From here on, it needs no network.
await page.context().setOffline(true);
await page.fill("#signer", stranger);
await assertSameAsCommand(1, `invoice.json --file invoice.txt --signer ${stranger}`);
assert.match(await page.innerText("#trust"), new RegExp(`the key that you typed.*${stranger}`, "s"));
await page.fill("#signer", ` ${signer.toUpperCase()} `);
await assertSameAsCommand(3, `invoice.json --file invoice.txt --signer ${signer}`);
await page.check("#without-relays");
await assertSameAsCommand(0, `invoice.json --file invoice.txt --signer ${signer} --require signature,signer,root`);
/** @param {string} html */
const undated = (html) => html.replace(/<p class="masthead">.*/, "");
assert.equal(undated(await saved("save-page")), undated(readFileSync("command.html", "utf8")));
await page.uncheck("#without-relays");

// A policy that names a file of roots asks for it.
await page.fill("#signer", "");
await pick({ policy: "policy.toml" });
await assertRefused("policy", /names the file “roots.pem”/);
await page.click("summary");
await drop("#roots-slot", "roots.pem");
await assertSameAsCommand(0, "invoice.json --file invoice.txt --policy policy.toml");

// The command would ask this policy's server for headers, and the page does not.
writeFileSync("esplora.toml", `${readFileSync("policy.toml")}\nesplora = "${origin}"\n`);
await pick({ policy: "esplora.toml" });
await assertSameAsCommand(0, "invoice.json --file invoice.txt --policy policy.toml");
assert.match(await page.innerText("#trust"), /which this page does not ask/);
await pick({ headers: "headers" });
await assertSameAsCommand(0, "invoice.json --file invoice.txt --policy esplora.toml --bitcoin-headers headers");
assert.match(await page.innerText("#timeline"), /block 1, dated/);
assert.deepEqual(requests, []);
await page.context().setOffline(false);

// The site's own policy, with each kind of anchor.
await open("operator");
assert.match(await page.innerText("#trust"), new RegExp(`this site's policy.*Example Ltd.*${signer}.*authorities`, "s"));
const policy = "--policy policy.toml";
await pick({ bundle: "invoice.json", file: "invoice.txt" });
await assertSameAsCommand(0, `invoice.json --file invoice.txt ${policy}`);
await assertReadable(page);
assert.doesNotMatch(await page.innerText("#report"), /\b(manifest|steps?|leaves|list)\b/i);
await shoot("passed");

// A drop that is refused leaves no earlier result standing.
await release("#outcome h1", ["monday.log", "tuesday.log"]);
await page.getByText("These files were not added").waitFor();
await assertRefused("bundle", /Drop one at a time/);
assert.doesNotMatch(await page.title(), /Requirements met/);

await pick({ file: "workflow.json" });
await assertSameAsCommand(1, `invoice.json --file workflow.json ${policy}`);
await page.setViewportSize(desktop);
await page.emulateMedia({ colorScheme: "dark" });
await shoot("failed-desktop-dark");
await page.emulateMedia({ colorScheme: "light" });
await page.setViewportSize(phone);
await pick({ bundle: "forged.json" });
await assertSameAsCommand(1, `forged.json --file workflow.json ${policy}`);

await pick({ bundle: "run.json", file: "example/workflow.json" });
await assertSameAsCommand(0, `run.json --manifest example/workflow.json ${policy}`);
await page.click("summary");
await pick({ receipts: "altered" });
await assertSameAsCommand(1, `run.json --manifest example/workflow.json --receipts altered ${policy}`);
await remove("receipts");

await pick({ bundle: "release.json" });
await drop("#file-slot", "release");
await assertSameAsCommand(0, `release.json --dir release ${policy}`);
await pick({ "file-folder": "altered" });
await assertSameAsCommand(1, `release.json --dir altered ${policy}`);
await pick({ file: "release/bin/app" });
await assertSameAsCommand(1, `release.json --file release/bin/app ${policy}`);
assert.match(await page.innerText("#outcome header"), /^FAILED\s+This anchor is of a folder or a list, and you gave one file[^\n]*$/);
await pick({ proof: "app.json" });
await assertSameAsCommand(0, `release.json --file release/bin/app --proof app.json ${policy}`);
await remove("file");
await assertSameAsCommand(0, `release.json --proof app.json ${policy}`);
assert.match(await page.innerText("#cautions"), /no file of yours/);
assert.doesNotMatch(await page.innerText("#established"), /your data/);
await remove("proof");

// This log is read in several pieces, and as a stream.
await pick({ bundle: "log.json", file: "long.log" });
await assertSameAsCommand(0, `log.json --manifest long.log ${policy}`);

// Names stay text.
const hostile = "<img src=x onerror=alert(2)>\u202e.txt";
writeFileSync(hostile, "one\ntwo\n3\n");
await pick({ bundle: "series.json", file: hostile });
await page.fill("#scope", "<script>alert(3)</script>");
await assertSameAsCommand(1, `series.json --manifest rewritten.log --scope <script>alert(3)</script> ${policy}`);
assert.equal(await page.innerText("#file-slot bdi"), hostile.replace("\u202e", "\\u202e"));
assert.match(await page.innerText("#about"), /<img src=x onerror=alert\(1\)>/);
await pick({ bundle: hostile });
await assertRefused("bundle", /^“<img src=x onerror=alert\(2\)>\\u202e.txt” cannot be read as a bundle: /);
assert.equal(await page.locator("main img, main script").count(), 0);
await page.fill("#scope", "");

// What a bundle's author says is cut to a length that a page can show.
const wordy = JSON.parse(readFileSync("invoice.json", "utf8"));
wordy.relays = Array(5000).fill(wordy.relays[0]);
wordy.findings.root.detail = "word ".repeat(1_000_000);
writeFileSync("wordy.json", JSON.stringify(wordy));
await pick({ bundle: "wordy.json", file: "invoice.txt" });
await assertSameAsCommand(0, `wordy.json --file invoice.txt ${policy}`);
assert((await page.innerHTML("#report")).length < 600_000, "the report is not bounded");

// Huge files are refused by their size. These have holes, so they take no room.
writeFileSync("huge", "{");
truncateSync("huge", 5 * 2 ** 30);
await pick({ bundle: "huge", file: "huge" });
await assertRefused("bundle", /too large, at 5.0 GiB. This page takes up to 64 MiB/);
await assertRefused("file", /too large, at 5.0 GiB. This page takes up to 2.0 GiB/);
await assertReadable(page);
await shoot("refused");

// The page answers while a large file is hashed, and removing the file stops that.
writeFileSync("large", "");
truncateSync("large", 2 ** 31);
await pick({ bundle: "invoice.json", file: "large" });
await page.waitForFunction(() => (document.querySelector("progress")?.value ?? 0) > 0.001);
assert.equal(await page.getAttribute("#result", "aria-busy"), "true");
await remove("file");
await assertSameAsCommand(0, `invoice.json ${policy}`);
assert.match(await page.innerText("#cautions"), /No file or data of yours was compared/);

// The site's policy can be set aside.
await remove("policy");
await settled();
assert.match(await page.innerText("#trust"), /^No key is trusted/);
assert.equal(await page.locator("#outcome").count(), 0);

assert.deepEqual(requests, []);
assert.deepEqual(strays, []);
await browser.close();
server.close();
