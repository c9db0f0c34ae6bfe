// Builds elements. Text only ever becomes a text node or an attribute's value, so users' text stays text.

export const byId = (id) => document.getElementById(id);

/** An HTML element with these properties. A child may be a list, and one that is empty or false is left out. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

/** The same for SVG, with attributes. */
export function shape(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(Boolean));
}

export function button(text, onclick, properties = {}) {
  return make("button", { type: "button", onclick, ...properties }, text);
}

export function badge(tone, words = tone) {
  return make("span", { className: `badge ${tone}` }, words);
}

/** What stands in backticks is code. */
export function quoting(text) {
  const parts = text.split("`");
  if (parts.length % 2 === 0) return [text];
  return parts.map((part, index) => (index % 2 ? make("code", {}, part) : part));
}

export function joined(items, separator = ", ") {
  return items.flatMap((item, index) => (index ? [separator, item] : [item]));
}

/** Scrolls the box alone, and not the page around it. */
export function keepInSight(box, element) {
  const [outer, inner] = [box.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    box.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }
}

/** Where the page may not use the clipboard, the text is left selected. */
export function copy(source, pressed) {
  getSelection().selectAllChildren(source);
  navigator.clipboard?.writeText(source.textContent).then(
    () => pressed.replaceChildren("Copied"),
    () => {},
  );
}

export function commandBox(command) {
  const text = make("pre", {}, command);
  const copier = button("Copy", () => copy(text, copier));
  return make("div", { className: "command" }, text, copier);
}
