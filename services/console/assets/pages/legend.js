// Explains the graph's words.

import { badge, facts, h } from "../dom.js";
import { meanings } from "../health.js";

export const legend = () => h("details.key",
  h("summary.button", "Legend"),
  h("div.card", facts(
    ...Object.entries(meanings).reverse().map(([state, meaning]) => [badge(state), meaning]),
    ["lag", "the age of the time up to which it holds everything"],
    ["on schedule", "it has all that its schedule, or one upstream, allows so far"])));
