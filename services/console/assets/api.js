// Calls the control API: one JSON request, and JSON Lines in reply, of which the last says how it ended.

import { Deadline } from "./deadline.js";
import { replaceToken, token } from "./session.js";

let skew = 0;

/** Returns the time by the server's clock, so that a wrong clock here does not show as lag. */
export const now = () => Date.now() + skew;

/** Parses JSON, with a BigInt for each integer that a Number would round. */
export function parse(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, context) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    if (!context) throw new Error("This browser would round the large integers in the result. Use a newer one.");
    return /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
  });
}

/** Is the inverse of parse. */
export const stringify = (value) => JSON.stringify(value, (_, v) => (typeof v === "bigint" ? JSON.rawJSON(String(v)) : v));

/** Is the error of a request that did not reach the server, or got no reply in time. */
export class NoAnswer extends Error {
  message = "Sluice does not answer.";
}

async function post(op, request, signal, deadline) {
  for (;;) {
    deadline?.start();
    const sent = token();
    const began = Date.now();
    const headers = { "Content-Type": "application/json", ...(sent && { Authorization: `Bearer ${sent}` }) };
    const response = await fetch(`../v1/control/${op}`, { method: "POST", headers, body: JSON.stringify(request), signal }).catch(() => {
      throw new NoAnswer();
    });
    // The header has whole seconds, so only a difference that it proves is taken.
    const date = Date.parse(response.headers.get("Date"));
    skew = date > Date.now() || date + 1000 < began ? date + 500 - Date.now() : 0;
    if (response.ok) return response;
    const reason = (await response.text()).trim().slice(0, 300);
    if (response.status !== 401 && response.status !== 403) throw new Error(`The server answered ${response.status}: ${reason}`);
    deadline?.stop(); // the time that the user takes is not the server's
    await replaceToken(sent, reason);
  }
}

/**
 * Yields an operation's results, and gives its notes to onNote. Leaving the loop early ends the operation.
 * It has a deadline unless it is unbounded, as a user's query is.
 */
export async function* stream(op, request, { signal, onNote, unbounded } = {}) {
  const deadline = unbounded ? null : new Deadline();
  const until = AbortSignal.any([signal, deadline?.signal].filter(Boolean));
  let reader;
  try {
    const response = await post(op, request, until, deadline);
    reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const { value, done } = await reader.read().catch(() => ({ done: true }));
      if (done) throw new Error("The server's reply was cut off.");
      const lines = value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines.map(parse)) {
        if (line.error) throw new Error(line.error);
        if (line.done) return;
        if ("result" in line) yield line.result;
        else onNote?.(line.note);
      }
    }
  } finally {
    deadline?.stop();
    reader?.cancel().catch(() => {}); // it has failed already
  }
}

/** Calls an operation that gives one result. */
export const call = async (op, request, options) => (await Array.fromAsync(stream(op, request, options)))[0];
