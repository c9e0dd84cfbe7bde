// Runs the Go program once, off the page's thread. It follows wasm_exec.js, and gives
// Go the reader's files as a read-only file system. Go then opens them as the command
// does, and reads a large one in pieces.

/** @typedef {(error: {code: string} | null, result?: unknown) => void} Callback */

// Each read from a File is a call to another process, so small ones are merged.
const readAheadBytes = 4 << 20;

/**
 * Go also spells the path "a/b" as "a/./b", "a/b/." and "a/b/".
 * @param {string} path
 */
const clean = (path) => path.replace(/\/\.?(?=\/|$)/g, "");

/**
 * Returns the names in each folder that the paths imply.
 * @param {Iterable<string>} paths
 */
function foldersOf(paths) {
  /** @type {Map<string, Set<string>>} */
  const folders = new Map();
  for (const path of paths) {
    const names = path.split("/");
    for (let depth = 1; depth < names.length; depth++) {
      const folder = names.slice(0, depth).join("/");
      folders.set(folder, (folders.get(folder) ?? new Set()).add(names[depth]));
    }
  }
  return folders;
}

/**
 * Returns the calls of Node's "fs" that Go needs in order to read.
 * @param {Map<string, Blob>} files by path
 */
function fileSystem(files) {
  const folders = foldersOf(files.keys());
  /** @type {{path: string, position: number}[]} */
  const opened = [];
  const firstDescriptor = 3;
  let ahead = { path: "", start: 0, bytes: new Uint8Array() };
  let bytesRead = 0;

  /** @type {(path: string, done: Callback) => void} */
  const stat = (path, done) => {
    const isFolder = folders.has(clean(path));
    const file = files.get(clean(path));
    if (!isFolder && !file) return done({ code: "ENOENT" });
    const unknown = { dev: 0, ino: 0, nlink: 0, uid: 0, gid: 0, rdev: 0, blksize: 0, blocks: 0, atimeMs: 0, mtimeMs: 0, ctimeMs: 0 };
    done(null, { ...unknown, mode: isFolder ? 0o40555 : 0o100444, size: file?.size ?? 0, isDirectory: () => isFolder });
  };

  /** @type {(path: string, file: Blob, start: number) => Uint8Array} */
  const bytesFrom = (path, file, start) => {
    if (path !== ahead.path || start < ahead.start || start >= ahead.start + ahead.bytes.length) {
      const bytes = new Uint8Array(new FileReaderSync().readAsArrayBuffer(file.slice(start, start + readAheadBytes)));
      ahead = { path, start, bytes };
      bytesRead += bytes.length;
      postMessage({ bytesRead });
    }
    return ahead.bytes.subarray(start - ahead.start);
  };

  return {
    constants: { O_WRONLY: -1, O_RDWR: -1, O_CREAT: -1, O_TRUNC: -1, O_APPEND: -1, O_EXCL: -1, O_DIRECTORY: 0 },
    stat,
    lstat: stat,
    /** @type {(fd: number, done: Callback) => void} */
    fstat: (fd, done) => stat(opened[fd - firstDescriptor]?.path ?? "", done),
    /** @type {(path: string, flags: number, mode: number, done: Callback) => void} */
    open: (path, _flags, _mode, done) =>
      stat(path, (error) => (error ? done(error) : done(null, firstDescriptor + opened.push({ path: clean(path), position: 0 }) - 1))),
    /** @type {(fd: number, done: Callback) => void} */
    close: (_fd, done) => done(null),
    /** @type {(path: string, done: Callback) => void} */
    readdir: (path, done) => done(null, [...(folders.get(clean(path)) ?? [])]),
    /** @type {(fd: number, into: Uint8Array, offset: number, length: number, position: number | null, done: Callback) => void} */
    read(fd, into, offset, length, position, done) {
      const handle = opened[fd - firstDescriptor];
      const file = files.get(handle.path);
      if (!file) return done({ code: "EISDIR" });
      const bytes = bytesFrom(handle.path, file, position ?? handle.position).subarray(0, length);
      into.set(bytes, offset);
      if (position === null) handle.position += bytes.length;
      done(null, bytes.length);
    },
  };
}

addEventListener("message", async (/** @type {MessageEvent<Job>} */ { data: job }) => {
  try {
    Object.assign(fs, fileSystem(job.files));
    Object.assign(globalThis, { request: JSON.stringify(job.request) });
    const go = new Go();
    go.exit = (code) => postMessage({ ended: code === 0 ? "well" : "badly" });
    await go.run(await WebAssembly.instantiate(job.program, go.importObject));
  } catch (error) {
    console.error(error);
    postMessage({ ended: "badly" });
  }
});
