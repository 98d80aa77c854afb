// Notices requests that the server leaves unanswered. A frozen server refuses nothing, so only time tells.

const lateAfter = 10_000;
const giveUpAfter = 60_000;

const late = new Set();
const changes = new EventTarget();

export const anyLate = () => late.size > 0;

export const onLateness = (show) => changes.addEventListener("change", show);

/** Times one request. A late one is reported and goes on, since the server may only be slow. */
export class Deadline {
  #expiry = new AbortController();
  #timers = [];

  get signal() {
    return this.#expiry.signal;
  }

  start() {
    const report = () => {
      late.add(this);
      changes.dispatchEvent(new Event("change"));
    };
    this.#timers = [setTimeout(report, lateAfter), setTimeout(() => this.#expiry.abort(), giveUpAfter)];
  }

  stop() {
    this.#timers.forEach(clearTimeout);
    // The request's caller first takes in how it ended, so that nothing looks live in between.
    if (late.delete(this)) setTimeout(() => changes.dispatchEvent(new Event("change")));
  }
}
