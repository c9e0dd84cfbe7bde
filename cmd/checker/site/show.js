// Writes to the page. Whatever came from a file is set as text, except the report,
// which the Go program has escaped.
import { sizeOf } from "./choices.js";

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const input = (id) => /** @type {HTMLInputElement} */ (element(id));

/** @type {(tag: string, text: string, className?: string) => HTMLElement} */
const make = (tag, text, className = "") => Object.assign(document.createElement(tag), { textContent: text, className });

/**
 * Spells out the characters that could reorder a name, as reports do.
 * @param {string} name
 */
export const asText = (name) => name.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {number} bytes */
function inUnits(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

/**
 * @param {string} field
 * @param {Choice | undefined} choice
 */
export function showChoice(field, choice) {
  const slot = element(`${field}-slot`);
  slot.classList.toggle("filled", Boolean(choice));
  slot.classList.toggle("from-site", Boolean(choice?.isFromSite));
  slot.querySelector(".chosen")?.remove();
  if (!choice) return;
  const isFolder = !choice.files.has(choice.name);
  const size = (isFolder ? `a folder of ${choice.files.size} ${choice.files.size === 1 ? "file" : "files"}, ` : "") + inUnits(sizeOf(choice));
  const remove = make("button", "Remove");
  remove.dataset.remove = field;
  remove.ariaLabel = `Remove ${asText(choice.name)}`;
  const name = make("span", "");
  name.append(make("bdi", asText(choice.name)), make("small", choice.isFromSite ? "from this site" : size));
  const chosen = make("p", "", "chosen");
  chosen.append(name, remove);
  slot.querySelector(".pick")?.before(chosen);
}

/** @param {Record<string, string>} problems */
export function showProblems(problems) {
  for (const place of document.querySelectorAll(".problem")) {
    place.textContent = problems[place.id.replace("-problem", "")] ?? "";
    if (place.textContent) place.closest("details")?.setAttribute("open", "");
  }
}

/**
 * @param {Answer["trust"] | undefined} trust
 * @param {string} origin who chose the keys
 */
export function showTrust(trust, origin) {
  const keys = trust?.keys ?? [];
  const items = keys.map((key) => {
    const item = make("li", "");
    item.append(make("strong", key.operator), make("span", key.limits && ` ${key.limits}`, "soft"), make("code", key.npub), make("code", key.hex, "soft"));
    return item;
  });
  element("trust-origin").textContent = keys.length > 0 ? origin : "No key is trusted yet.";
  element("trust-keys").replaceChildren(...items);
  element("trust-time").replaceChildren(...(trust?.time ?? []).map((sentence) => make("li", sentence)));
}

/**
 * @param {string} sentence
 * @param {number} [share] how much of the work is done, if some is under way
 */
export function showState(sentence, share) {
  const progress = /** @type {HTMLProgressElement} */ (element("progress"));
  if (element("state").textContent !== sentence) element("state").textContent = sentence;
  element("result").ariaBusy = String(share !== undefined);
  progress.hidden = share === undefined;
  if (share) progress.value = share;
  else progress.removeAttribute("value");
}

const title = document.title;

/** @param {Answer["report"]} report */
export function showReport(report) {
  element("report").innerHTML = report?.content ?? "";
  element("save").hidden = !report;
  const outcome = document.querySelector("#outcome h1")?.textContent;
  document.title = outcome ? `${outcome}: ${title}` : title;
  if (!report) return;
  offer("save-page", report.page, "text/html");
  offer("save-json", report.json, "application/json");
}

/** @type {(id: string, text: string, type: string) => void} */
function offer(id, text, type) {
  const link = /** @type {HTMLAnchorElement} */ (element(id));
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([text], { type }));
}
