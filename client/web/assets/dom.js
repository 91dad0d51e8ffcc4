// Making elements. A string only ever becomes a text node, so users' text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) setAttribute(element, name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

// The page's policy forbids the style attribute, but not the style object.
function setAttribute(element, name, value) {
  if (name === "style") element.style.cssText = value;
  else if (value || value === 0 || value === "") element.setAttribute(name, value);
}

// html("a.quiet", {href}, "text"). Children that are false, null or "" are left out.
function maker(create) {
  return (selector, ...rest) => {
    const [tag, ...classes] = selector.split(".");
    const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
    return fill(create(tag), { class: classes.join(" ") || null, ...attributes }, rest);
  };
}

export const html = maker((tag) => document.createElement(tag));
export const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

// What the two texts start with is left alone, and so is a selection in it.
function morphText(shown, text) {
  const old = shown.data;
  let same = 0;
  while (same < old.length && old[same] === text[same]) same++;
  shown.replaceData(same, old.length - same, text.slice(same));
}

// A child with a data-key only ever becomes the child with that key. The others pair up in order.
function morphChildren(shown, wanted) {
  const keyOf = (node) => node.dataset?.key;
  const old = [...shown.childNodes];
  const keyed = new Map(old.filter(keyOf).map((node) => [keyOf(node), node]));
  const others = old.filter((node) => !keyOf(node)).reverse();
  const children = [...wanted.childNodes].map((child) => {
    const match = keyOf(child) ? keyed.get(keyOf(child)) : others.pop();
    keyed.delete(keyOf(child));
    return match?.nodeName === child.nodeName ? morph(match, child) : child;
  });
  const kept = new Set(children);
  for (const node of old) if (!kept.has(node)) node.remove();

  let next = shown.firstChild;
  for (const child of children)
    if (child === next) next = next.nextSibling;
    else shown.insertBefore(child, next);
}

// Makes `shown` like `wanted` in place, so that focus, selection and scrolling outlive an update.
export function morph(shown, wanted) {
  if (shown.isEqualNode(wanted)) return shown;
  if (shown.nodeType === Node.TEXT_NODE) {
    morphText(shown, wanted.data);
    return shown;
  }
  for (const name of shown.getAttributeNames())
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (shown.getAttribute(name) !== value) setAttribute(shown, name, value);
  morphChildren(shown, wanted);
  return shown;
}
