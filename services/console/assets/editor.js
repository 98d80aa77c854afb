// A text box for SQL, with line numbers.

import { h, refresh } from "./dom.js";

export class Editor {
  #gutter = h("div.gutter", { "aria-hidden": "true" });
  #faultyLine = 0;

  constructor(text) {
    const attributes = { "aria-label": "Query", rows: 9, wrap: "off", spellcheck: "false", "data-search": true };
    this.box = h("textarea", attributes, text);
    this.element = h("div.editor", this.#gutter, this.box);
    this.box.addEventListener("input", () => this.clearError());
    this.box.addEventListener("scroll", () => (this.#gutter.scrollTop = this.box.scrollTop));
    this.#number();
  }

  #number() {
    const line = (_, i) => h(i + 1 === this.#faultyLine ? "div.faulty" : "div", String(i + 1));
    refresh(this.#gutter, this.box.value.split("\n").map(line));
  }

  clearError() {
    this.#faultyLine = 0;
    this.#number();
  }

  /** Selects the word at the position that an error gives, if it gives one. */
  showError(message) {
    const [, line, column] = message.match(/^query:(\d+):(\d+):/)?.map(Number) ?? [];
    const { box } = this;
    const lines = box.value.split("\n");
    if (!line || line > lines.length) return;
    const before = [...lines[line - 1]].slice(0, column - 1).join("");
    const start = [...lines.slice(0, line - 1), before].join("\n").length;
    const [word] = box.value.slice(start).match(/^(`[^`\n]*`|\w+|\S?)/u);
    this.#faultyLine = line;
    this.#number();
    box.blur(); // focusing scrolls to the caret
    box.setSelectionRange(start, start);
    box.focus();
    box.setSelectionRange(start, start + word.length);
    box.scrollTop = this.#gutter.children[line - 1].offsetTop - box.clientHeight / 2;
  }
}
