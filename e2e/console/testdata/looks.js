// Complains of a page that is not in the scheme, has text under WCAG's contrast of 4.5, a control with no name
// or a tab off the screen, or is wider than its window.
(scheme) => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const known = new Map();
  const paint = (colour) => {
    if (!known.has(colour)) {
      canvas.clearRect(0, 0, 1, 1);
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
      const [r, g, b, alpha] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v / 255);
      const linear = (v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
      known.set(colour, { alpha, light: 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) });
    }
    return known.get(colour);
  };
  const behind = (e, { alpha, light } = paint(getComputedStyle(e).backgroundColor)) => (alpha ? light : behind(e.parentElement));
  const complaints = new Set();
  if (behind(document.body) > 0.5 !== (scheme === "light")) complaints.add(`the page is not ${scheme}`);
  for (const e of document.body.querySelectorAll("*")) {
    if (!e.checkVisibility() || e.disabled) continue;
    if (e.matches("a, button, input, select, textarea, progress") && !(e.ariaLabel || e.labels?.length || (e.matches("a, button") && e.textContent))) {
      complaints.add(`${e.outerHTML} has no name`);
    }
    if (![...e.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())) continue;
    const [low, high] = [paint(getComputedStyle(e).color).light, behind(e)].sort((a, b) => a - b);
    const contrast = (high + 0.05) / (low + 0.05);
    if (contrast < 4.5) complaints.add(`${e.tagName}.${e.className} has a contrast of ${contrast.toFixed(2)}`);
  }
  for (const e of [document.documentElement, document.querySelector("main")]) {
    if (e.scrollWidth > e.clientWidth) complaints.add(`${e.tagName} is ${e.scrollWidth} wide in ${e.clientWidth}`);
  }
  for (const tab of document.querySelectorAll("header nav a")) {
    if (tab.getBoundingClientRect().right > innerWidth) complaints.add(`the tab ${tab.textContent} is off the screen`);
  }
  return [...complaints].join("\n");
}
