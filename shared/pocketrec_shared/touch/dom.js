// Builds elements. Strings become text nodes, so nobody's words are ever read as markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(make, selector, parts) {
  const [tag, ...classes] = selector.split(".");
  const element = make(tag);
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...present(parts));
  return element;
}

/** h("button.primary", {onclick}, "Save"). The attributes are optional, and children that are false are left out. */
export const h = (selector, ...parts) => build((tag) => document.createElement(tag), selector, parts);

export const svg = (selector, ...parts) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, parts);

/** Replaces the children. Focus passes to the new control with the same `data-key`, or else stays in the parent. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...present(children));
  if (!focused || focused === parent) return;
  const heir = focused.dataset.key && parent.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
  if (!heir) parent.tabIndex = -1;
  (heir || parent).focus({ preventScroll: true });
}

export const button = (kind, onclick, ...parts) => {
  const element = h(kind ? `button.${kind}` : "button", ...parts);
  element.type = "button";
  element.addEventListener("click", onclick);
  return element;
};

export const chip = (label, pressed, onclick, ...before) =>
  button("chip", onclick, { "aria-pressed": pressed, "data-key": label }, before, label);

export const field = (label, control) => h("label.field", h("span", label), control);

/** `options` are pairs of a value and its words. */
export function select(options, chosen, attributes) {
  const option = ([value, words]) => h("option", { value, selected: value === chosen }, words);
  return h("select", attributes, options.map(option));
}

/** `submit` gets the named controls' values. */
export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", { onsubmit, autocomplete: "off" }, children);
}

export const panel = (title, ...children) => h("section.panel", h("h2", title), children);

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
