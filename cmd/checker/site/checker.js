// Keeps what the reader gave, and checks it again whenever that changes.
import { dropped, looksLikeBundle, oneFile, picked, sizeOf } from "./choices.js";
import { besidePage, loadProgram } from "./program.js";
import { asText, element, input, showChoice, showProblems, showReport, showState, showTrust } from "./show.js";

const typedFields = ["signer", "scope", "series"];

/** @type {Map<string, Choice>} by field */
const choices = new Map();

const ready = Promise.all([loadProgram(), besidePage("policy.toml")]).then(([run, policy]) => {
  if (policy && !choices.has("policy")) choose("policy", { ...oneFile("policy.toml", policy), isFromSite: true });
  return run;
});

let running = new AbortController();

function currentJob() {
  const fields = Object.fromEntries(typedFields.map((field) => [field, input(field).value]));
  const files = new Map();
  for (const [field, choice] of choices) {
    fields[field] = `${field}/${choice.name}`;
    for (const [path, file] of choice.files) files.set(`${field}/${path}`, file);
  }
  return { request: { fields, withoutRelays: input("without-relays").checked }, files };
}

/**
 * Finds a file that the policy names: the reader's own, or else the site's.
 * @param {NonNullable<Answer["missing"]>} missing
 */
async function supply({ field, path }) {
  const given = choices.get(field);
  if (given) return given.files.get(given.name);
  const policy = choices.get("policy");
  if (!policy?.isFromSite || !path.startsWith("policy/")) return undefined;
  const name = path.slice("policy/".length);
  const file = await besidePage(name);
  if (file) policy.files.set(name, file);
  return file;
}

function trustOrigin() {
  const policy = choices.get("policy");
  const whose = policy?.isFromSite ? "this site's policy" : "your policy";
  if (input("signer").value.trim()) {
    return `This check trusts the key that you typed.${policy ? ` All else is as in ${whose}.` : ""}`;
  }
  return `This check trusts the keys in ${whose}.${policy?.isFromSite ? " Whoever runs this site chose them." : ""}`;
}

const nothingChecked = "Nothing was checked, because of the problem shown above.";

/** @param {Answer} answer */
function nextStep(answer) {
  if (answer.report) return "";
  if (Object.keys(answer.problems).length > 0) return nothingChecked;
  if (!choices.has("bundle")) return "Add a bundle, and the result will appear here.";
  return "Nothing was checked yet. Type the signer's key, or choose a policy.";
}

/** @param {AbortSignal} signal */
async function answerFor(signal) {
  const run = await ready;
  const job = currentJob();
  const total = [...choices.values()].reduce((sum, choice) => sum + sizeOf(choice), 1);
  for (;;) {
    const answer = await run(job, signal, {
      trust: ({ trust }) => showTrust(trust, trustOrigin()),
      bytesRead: (bytes) => showState("Checking…", Math.min(bytes / total, 1)),
    });
    const file = answer.missing && (await supply(answer.missing));
    signal.throwIfAborted();
    if (!file || !answer.missing || job.files.has(answer.missing.path)) return answer;
    job.files.set(answer.missing.path, file);
  }
}

// An old result must never stand beside new files or another key.
function forgetResult() {
  running.abort();
  running = new AbortController();
  showReport(undefined);
  showProblems({});
  showState(choices.has("bundle") ? "Checking…" : "Loading…", 0);
  return running.signal;
}

async function check() {
  const signal = forgetResult();
  try {
    const answer = await answerFor(signal);
    showProblems(answer.problems);
    showReport(answer.report);
    showState(nextStep(answer));
    element("relays-note").hidden = !answer.report?.needsRelays;
    const isTyping = document.activeElement?.matches("input[type=text]");
    if (answer.report && choices.has("file") && !isTyping) element("result").scrollIntoView();
  } catch (error) {
    if (signal.aborted) return;
    console.error(error);
    const failedToLoad = await ready.then(() => false, () => true);
    const notLoaded = "The checker could not be loaded. Reload the page, in a browser that allows WebAssembly.";
    const stopped = "The check could not be finished. A file may have changed since you added it, or need more memory than this browser gives.";
    showState(failedToLoad ? notLoaded : stopped);
  }
}

/** @type {(field: string, choice: Choice | undefined) => void} */
function choose(field, choice) {
  if (choice) choices.set(field, choice);
  else choices.delete(field);
  showChoice(field, choice);
}

/** @type {(field: string, sentence: string) => void} */
function refuseDrop(field, sentence) {
  showProblems({ [field]: sentence });
  showState(nothingChecked);
  element(`${field}-problem`).scrollIntoView({ block: "center" });
}

/**
 * A policy or a certificate counts only if it is dropped on its own place, so that
 * whoever sent the bundle cannot slip one in beside it.
 * @param {Choice[]} given
 * @param {string | undefined} place the field on which they were dropped
 */
async function takeDropped(given, place) {
  const empty = given.find((choice) => choice.files.size === 0);
  if (empty) return refuseDrop(place ?? "file", `The folder “${asText(empty.name)}” has no files.`);
  const areBundles = await Promise.all(given.map(looksLikeBundle));
  if (given.length === 1) {
    choose(place ?? (areBundles[0] ? "bundle" : "file"), given[0]);
  } else if (given.length === 2 && areBundles[0] !== areBundles[1]) {
    choose("bundle", given[areBundles.indexOf(true)]);
    choose("file", given[areBundles.indexOf(false)]);
  } else {
    return refuseDrop(place ?? "bundle", "These files were not added. Drop one at a time, or one bundle together with your file.");
  }
  await check();
}

/** @param {Event} event */
const slotOf = (event) => (event.target instanceof Element ? event.target.closest(".slot") : null);

/** @param {Element | null} slot */
const fieldOf = (slot) => slot?.id.replace("-slot", "");

/** @param {Element | null} slot */
function highlight(slot) {
  for (const each of document.querySelectorAll(".slot")) each.classList.toggle("over", each === slot);
}

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  highlight(slotOf(event));
});
document.addEventListener("dragleave", () => highlight(null));
document.addEventListener("drop", async (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  highlight(null);
  const place = fieldOf(slotOf(event));
  forgetResult();
  try {
    await takeDropped(await dropped(event.dataTransfer), place);
  } catch {
    refuseDrop(place ?? "bundle", "The browser could not read what was dropped.");
  }
});

document.addEventListener("change", (event) => {
  const target = /** @type {HTMLInputElement} */ (event.target);
  const field = fieldOf(slotOf(event));
  if (target.type === "file" && field) {
    choose(field, picked(target));
    target.value = ""; // so that the same file can be picked again after it has changed
  }
  if (target.type !== "text") void check();
});

document.addEventListener("click", (event) => {
  const field = /** @type {HTMLElement} */ (event.target).dataset.remove;
  if (!field) return;
  choose(field, undefined);
  input(field).focus();
  void check();
});

const typingPauseMs = 400;
for (const field of typedFields) {
  input(field).addEventListener("input", () => {
    const signal = forgetResult();
    setTimeout(() => signal.aborted || check(), typingPauseMs);
  });
}

void check();
