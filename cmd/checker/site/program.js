// Loads the Go program, and runs it in a worker.

/** @param {string} name */
async function fetchOwn(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name} could not be loaded`);
  return response;
}

/** Loads all that a check needs, so that none makes a request. */
export async function loadProgram() {
  const [wasm, ...scripts] = await Promise.all(["checker.wasm", "wasm_exec.js", "worker.js"].map(fetchOwn));
  // Unlike compileStreaming, this does not depend on the type that the server gives the file.
  const program = await WebAssembly.compile(await wasm.arrayBuffer());
  // A worker from a blob is held to the page's Content-Security-Policy. One from a URL is not.
  const source = new Blob(await Promise.all(scripts.map((script) => script.text())), { type: "text/javascript" });
  const script = URL.createObjectURL(source);

  /**
   * Runs one check in a worker of its own, so that it can be stopped at any point and
   * leaves no memory behind. It resolves to the last answer.
   * @param {Omit<Job, "program">} job
   * @param {AbortSignal} signal
   * @param {{trust: (answer: Answer) => void, bytesRead: (bytes: number) => void}} on
   * @returns {Promise<Answer>}
   */
  return async function run(job, signal, on) {
    signal.throwIfAborted();
    const worker = new Worker(script);
    try {
      return await new Promise((resolve, reject) => {
        /** @type {Answer | undefined} */
        let answer;
        signal.addEventListener("abort", () => reject(signal.reason));
        worker.addEventListener("error", (event) => reject(new Error(event.message)));
        worker.addEventListener("message", (/** @type {MessageEvent<WorkerMessage>} */ { data }) => {
          if (data.bytesRead) on.bytesRead(data.bytesRead);
          if (data.answer) {
            const isFirst = !answer;
            answer = /** @type {Answer} */ (JSON.parse(data.answer));
            if (isFirst) on.trust(answer);
          }
          if (data.ended === "well" && answer) resolve(answer);
          else if (data.ended) reject(new Error("the program stopped early"));
        });
        worker.postMessage({ ...job, program });
      });
    } finally {
      worker.terminate();
    }
  };
}

/**
 * Returns a file that lies beside the page, or below its folder, if there is one.
 * @param {string} path
 */
export async function besidePage(path) {
  const folder = new URL(".", location.href).href;
  const url = new URL(path.split("/").map(encodeURIComponent).join("/"), folder).href;
  if (!url.startsWith(folder)) return undefined;
  // A policy that has dropped a key must not be taken from a cache.
  const response = await fetch(url, { cache: "no-cache" });
  // Some servers answer for a missing file with their front page.
  const isThere = response.ok && !response.headers.get("Content-Type")?.startsWith("text/html");
  return isThere ? response.blob() : undefined;
}
