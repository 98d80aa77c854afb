// Saves the whole result of a query as a file.

import { stream } from "./api.js";
import { fill, h, problem } from "./dom.js";
import { bytes, instant } from "./format.js";

function decode(base64) {
  const text = atob(base64);
  const chunk = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) chunk[i] = text.charCodeAt(i);
  return chunk;
}

/** Resolves only once the server has said that the file is whole. The browser may keep the blobs on disk. */
async function receive(request, signal, onProgress) {
  const chunks = [];
  let size = 0;
  for await (const chunk of stream("console-download", request, { signal, unbounded: true })) {
    chunks.push(new Blob([decode(chunk)]));
    size += chunks.at(-1).size;
    onProgress(size);
  }
  const file = new Blob(chunks, { type: "application/octet-stream" });
  await file.slice(-1).arrayBuffer(); // which fails if the browser had no room for it
  return file;
}

function save(file, name) {
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // no event tells when the browser has taken it
}

// A download outlasts a visit to another page, so all visits share its controls.
const status = h("span.muted", { role: "status" });
const cancel = h("button", { hidden: true, onclick: () => running.abort() }, "Cancel");
const failure = h("div.download-failure");
let running = null;
let lastQuery = null;

async function download(sql, format) {
  if (running) return;
  running = new AbortController();
  lastQuery = sql;
  cancel.hidden = false;
  fill(failure);
  fill(status, "Running the query for the file…");
  try {
    const file = await receive({ sql, format }, running.signal, (size) => fill(status, `${bytes(size)} so far…`));
    const name = `result-${instant(Date.now()).replace(/\D/g, "")}.${format}`;
    save(file, name);
    fill(status, `Downloaded ${name}, ${bytes(file.size)}`);
  } catch (error) {
    fill(status, running.signal.aborted && "Cancelled; no file was saved");
    fill(failure, !running.signal.aborted && problem(`No file was saved: ${error.message}`));
  }
  cancel.hidden = true;
  running = null;
}

/** Makes the buttons that run a query again, for all its rows. */
export function downloads(sql) {
  if (!running && sql !== lastQuery) [status, failure].forEach((element) => fill(element));
  const title = "Runs the query again, and saves all its rows";
  const button = (format, name) => h("button", { title, onclick: () => download(sql, format) }, `Download ${name}`);
  return [h("div.actions.downloads", button("csv", "CSV"), button("parquet", "Parquet"), cancel, status), failure];
}
