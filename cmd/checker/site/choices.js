// Turns what was picked or dropped into files and folders, without reading them.

/**
 * @param {string} name
 * @param {Blob} file
 * @returns {Choice}
 */
export function oneFile(name, file) {
  return { name, files: new Map([[name, file]]) };
}

/**
 * @param {HTMLInputElement} input
 * @returns {Choice | undefined}
 */
export function picked(input) {
  const files = [...(input.files ?? [])];
  if (files.length === 0) return undefined;
  if (!input.webkitdirectory) return oneFile(files[0].name, files[0]);
  return { name: files[0].webkitRelativePath.split("/")[0], files: new Map(files.map((file) => [file.webkitRelativePath, file])) };
}

/**
 * Call it before the drop's handler awaits anything, since the browser then empties the transfer.
 * @param {DataTransfer} transfer
 * @returns {Promise<Choice[]>}
 */
export function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  return Promise.all(
    items.map(async (item) => {
      const entry = item.webkitGetAsEntry();
      if (entry?.isDirectory) return { name: entry.name, files: await filesIn(entry, new Map()) };
      const file = /** @type {File} */ (item.getAsFile());
      return oneFile(file.name, file);
    }),
  );
}

/**
 * @param {FileSystemEntry} entry
 * @param {Map<string, Blob>} files
 */
async function filesIn(entry, files) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return files.set(entry.fullPath.slice(1), file);
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return files;
    await Promise.all(some.map((child) => filesIn(child, files)));
  }
}

/**
 * This only sorts what is dropped together. The Go program says what is a bundle.
 * @param {Choice} choice
 */
export async function looksLikeBundle(choice) {
  const start = (await choice.files.get(choice.name)?.slice(0, 4096).text()) ?? "";
  // The zeros are those of UTF-16.
  const text = start.replaceAll("\0", "");
  const isEvent = ['"pubkey"', '"created_at"', '"kind"'].every((member) => text.includes(member));
  return isEvent || /"(bundle|record)_version"/.test(text);
}

/** @param {Choice} choice */
export function sizeOf(choice) {
  return [...choice.files.values()].reduce((sum, file) => sum + file.size, 0);
}
