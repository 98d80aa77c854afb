// Says, around every page, whether what it shows is current.

import { anyLate, onLateness } from "./deadline.js";
import { h, note, problem, refresh } from "./dom.js";
import { instant, number } from "./format.js";
import { doubt, live, onRefresh, waitingLetters } from "./live.js";

const $ = (selector) => document.querySelector(selector);

function label() {
  if (live.paused) return "Paused";
  if (doubt()) return "Not live";
  if (!live.at) return "Connecting";
  return live.metered ? "Every minute" : "Live";
}

function show() {
  const since = live.at ? `\nThe states shown are those of ${instant(live.at)} UTC.` : "";
  const reason = doubt();
  const failed = Boolean(live.error) || anyLate();
  document.body.classList.toggle("stale", Boolean(reason));
  refresh($("#project"), live.project);
  refresh($("#live"), label());
  $("#live").ariaPressed = String(!live.paused);
  refresh($("#notices"), reason && (failed ? problem : note)(reason + since), live.notes.map(note));
  const letters = waitingLetters();
  refresh($("#letter-count"), letters > 0 && h("span.count", number(letters)));
}

export function startNotices() {
  $("#live").onclick = () => {
    live.paused = !live.paused;
    show();
  };
  onRefresh(undefined, show);
  onLateness(show);
  document.addEventListener("visibilitychange", show);
  setInterval(show, 1000); // data grows old with no event, as when the computer has slept
  show();
}
