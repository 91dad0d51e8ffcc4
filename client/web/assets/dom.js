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

// Makes `shown` like `wanted` in place, so that focus, selection and scrolling outlive an update.
export function morph(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown.nodeType === Node.TEXT_NODE) return void (shown.data = wanted.data);
  for (const name of shown.getAttributeNames())
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (shown.getAttribute(name) !== value) setAttribute(shown, name, value);

  const old = [...shown.childNodes];
  const fresh = [...wanted.childNodes];
  fresh.forEach((child, i) => (old[i] ? morph(old[i], child) : shown.append(child)));
  old.slice(fresh.length).forEach((child) => child.remove());
}
