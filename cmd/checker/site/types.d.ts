// What the page, its worker and the Go program say to each other. Package
// cmd/internal/checker has the Go side, and says what each member means.

interface CheckRequest {
  fields: Record<string, string>;
  withoutRelays: boolean;
}

interface Answer {
  trust: { keys: { hex: string; npub: string; operator: string; limits: string }[]; time: string[] };
  problems: Record<string, string>;
  missing?: { field: string; path: string };
  report?: { content: string; page: string; json: string; needsRelays: boolean };
}

interface Job {
  program: WebAssembly.Module;
  request: CheckRequest;
  files: Map<string, Blob>;
}

interface WorkerMessage {
  answer?: string;
  bytesRead?: number;
  ended?: "well" | "badly";
}

/** A file or a folder that the reader gave. Each path starts with its name. */
interface Choice {
  name: string;
  files: Map<string, Blob>;
  /** It is the policy that lies beside the page. The files that it names are added to it. */
  isFromSite?: boolean;
}

// wasm_exec.js defines these.
declare const fs: object;
declare class Go {
  importObject: WebAssembly.Imports;
  exit: (code: number) => void;
  run(instance: WebAssembly.Instance): Promise<void>;
}
