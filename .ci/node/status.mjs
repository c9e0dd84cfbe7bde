// Drives the status page in Chromium, for cmd/testdata/interop/browser.txt. That script
// does what this one prints.
import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { chromium } from "playwright-core";

const [site, root, screenshots] = process.argv.slice(2);
const desktop = { width: 1180, height: 700 };
const phone = { width: 390, height: 800 };

const browser = await chromium.launch({ executablePath: execSync("command -v chromium").toString().trim() });
const page = await browser.newPage({ viewport: desktop });
page.setDefaultTimeout(60_000);
/** @type {string[]} */
const strays = [];
page.on("request", (r) => r.url().startsWith(site) || strays.push(r.url()));
page.on("dialog", (d) => strays.push(d.message()));
page.on("pageerror", (e) => strays.push(e.message));
page.on("console", (m) => m.text().includes("Content Security Policy") && strays.push(m.text()));

/**
 * Takes the page's picture on a desktop, and in the dark on a phone.
 * @param {string} name
 */
async function shoot(name) {
  await page.screenshot({ path: `${screenshots}/${name}.png`, fullPage: true });
  await page.setViewportSize(phone);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.screenshot({ path: `${screenshots}/${name}-phone.png`, fullPage: true });
  const overflows = await page.evaluate(() => [...document.querySelectorAll("html, .wide")].some((e) => e.scrollWidth > e.clientWidth));
  assert(!overflows, `${name} overflows a phone`);
  await page.setViewportSize(desktop);
  await page.emulateMedia({ colorScheme: "light" });
}

/** @param {string} query */
async function search(query) {
  await page.getByRole("searchbox").fill(query);
  await page.keyboard.press("Enter");
  await page.waitForURL((url) => url.searchParams.get("q") === query);
}

/**
 * Anchors the root under a scope.
 * @param {string} scope
 */
function submit(scope) {
  execFileSync("anchord", ["submit", "--root", root, "--construction", "rfc6962", "--scope", scope, "--wait"]);
}

// The page says what is wrong, since when, and what to do.
await page.goto(site);
const waiting = page.locator("#unfinished tbody", { hasText: "invoices/2026-12" });
await waiting.filter({ hasText: /has 1 of the 2 relays.*is not connected.*refused it.*You can wait/s }).waitFor();
assert.deepEqual(await waiting.locator(".cell").allInnerTexts(), ["served", "waiting", "refused"]);
assert.deepEqual(await page.locator("#relays .cell").allInnerTexts(), ["serving", "down", "refusing"]);
assert.match(await page.innerText("#problems .act"), /refused its latest event.*since 2.*members only.*anchord retry --all/s);
assert.equal(await page.title(), "1 problem needs you · anchord");
assert.match(await page.innerText("main"), /does not show that the leaves are true/);
await shoot("status");

// It goes on around what is typed and what is selected.
await page.getByRole("searchbox").fill("half a");
await page.locator("#recent bdi", { hasText: "invoices/2026-11" }).selectText();
console.log("bring B up");
await page.locator("#unfinished", { hasText: "None." }).waitFor();
assert.deepEqual(await page.locator("#relays .cell").allInnerTexts(), ["serving", "serving", "refusing"]);
assert.equal(await page.getByRole("searchbox").inputValue(), "half a");
assert.equal(await page.evaluate(() => String(getSelection())), "invoices/2026-11");

// While an anchor arrives, a table stays scrolled, and a pressed link keeps its focus and its click.
await page.setViewportSize({ width: 780, height: 1600 });
const table = page.locator("#recent-grid");
const scrolled = await table.evaluate((e) => (e.scrollTo(20, 0), e.scrollLeft));
assert(scrolled > 0, "the table is not wide enough to scroll");
const link = page.locator("#recent tbody", { hasText: "invoices/2026-11" }).getByRole("link");
const target = await link.getAttribute("href");
const box = await link.boundingBox();
assert(box);
await page.mouse.move(box.x + box.width / 2, box.y + box.height / 2);
await page.mouse.down();
submit("arrives meanwhile");
await page.locator("#recent tbody", { hasText: "arrives meanwhile" }).waitFor();
assert.notEqual((await link.boundingBox())?.y, box.y);
assert.equal(await table.evaluate((e) => e.scrollLeft), scrolled);
assert.equal(await page.evaluate(() => document.activeElement?.getAttribute("href")), target);
await page.mouse.up();
await page.waitForURL(`${site}/${target}`);
await page.setViewportSize(desktop);

// An anchor is found by its root as people copy it, and the filter keeps the search.
await search(`"${root.slice(0, 12).toUpperCase()}…"`);
assert.equal(await page.locator(".grid tbody").count(), 3);
await shoot("anchors");
await page.getByRole("textbox", { name: "Source" }).fill("agents");
await page.keyboard.press("Enter");
await page.waitForURL(/source=agents/);
await page.locator(".grid").getByRole("link").click();
await page.locator("#records").waitFor();
assert.equal(JSON.parse(await page.innerText("#passport")).construction, "aer1/seq-receipt-hash");
assert.equal(await page.locator("#lineage li").count(), 2);
const revisions = await page.locator("#records th[scope]").allInnerTexts();
assert(revisions.length > 1 && revisions.every((n, i) => Number(n) === i + 1), String(revisions));
assert.match(await page.innerText("#relays"), /restricted: members only/);
await shoot("anchor");

// Its command works as it is shown, on the files as they are saved.
for (const name of ["Download the bundle", "Download the policy"]) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  await download.saveAs(download.suggestedFilename());
}
assert.match(execSync(await page.innerText("#command")).toString(), /witnessed +pass/);

// A producer's text stays text.
const scope = `<img src=x onerror=alert(1)></td><script>alert(2)</script>"'\u202e`;
submit(scope);
await search(scope);
await page.locator(".grid").getByRole("link").click();
await page.locator("#records").waitFor();
assert((await page.innerText("#claim")).includes(scope.replace("\u202e", "\\u202e")));
assert.equal(await page.locator("main img, main script").count(), 0);

// The notice that the daemon has gone is seen wherever the page is scrolled to.
await page.mouse.wheel(0, 400);
await page.waitForFunction(() => scrollY > 0);
console.log("stop the daemon");
await page.getByText("The daemon does not answer").waitFor();
const banner = await page.locator("#stale").boundingBox();
assert(banner && banner.y >= 0 && banner.y + banner.height <= desktop.height + 1, "the notice is off the screen");
assert.equal(await page.title(), "No answer · anchord");
await page.screenshot({ path: `${screenshots}/status-gone.png` });

assert.deepEqual(strays, []);
await browser.close();
console.log("done");
