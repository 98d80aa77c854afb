// Brings part of the document up to date in place. What has not changed stays as it is, and so do the focus,
// the selection and the scroll positions in it. So no page has to hold old data while the user is at work.

/** Has each element's listeners by event type, so that a patch can exchange them. */
const listeners = new WeakMap();

const dispatch = (event) => listeners.get(event.currentTarget)[event.type]?.(event);

export function listen(element, byType) {
  listeners.set(element, byType);
  for (const type of Object.keys(byType)) element.addEventListener(type, dispatch);
}

/** Nodes of one identity take each other's place in order. A data-key tells apart those of a list that can shift. */
const identity = (node) => [node.nodeName, node.className, node.dataset?.key].join(" ");

function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name); // the user opens a <details>
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value; // the policy forbids setting the attribute
    else old.setAttribute(name, value);
  }
}

function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  patchAttributes(old, fresh);
  listen(old, listeners.get(fresh) ?? {});
  patchChildren(old, [...fresh.childNodes]);
  return old;
}

/** Makes an element's children equal to new nodes, which it uses up. */
export function patchChildren(element, wanted) {
  const unused = Map.groupBy(element.childNodes, identity);
  const children = wanted.map((fresh) => {
    const old = unused.get(identity(fresh))?.shift();
    return old ? patch(old, fresh) : fresh;
  });
  for (const old of [...unused.values()].flat()) old.remove();
  let next = element.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else element.insertBefore(child, next);
  }
}
