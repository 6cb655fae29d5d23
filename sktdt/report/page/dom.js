// Building elements. Strings only ever become text nodes or attribute values, never markup.

const byId = (id) => document.getElementById(id);

function range(from, to) {
  const numbers = [];
  for (let n = from; n < to; n++) numbers.push(n);
  return numbers;
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(3)) if (child) node.append(child);
  return node;
}

function refill(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Short facts in a line, which wraps between them and not inside a date.
const factLine = (facts) =>
  facts.filter(Boolean).map((fact, i) => [i > 0 && " · ", html("span", { class: "fact" }, fact)]);

// Move the focus to the first thing in `nodes` that takes it, as when the focused button goes.
function focusFirst(nodes) {
  const takers = "a, summary, [tabindex]";
  const found = nodes.map((node) => (node.matches(takers) ? node : node.querySelector(takers)));
  found.find(Boolean)?.focus({ preventScroll: true });
}

// The first `size` items, and a button that adds more, so that long lists stay cheap.
function paged(items, size, render, from = 0) {
  const nodes = items.slice(from, from + size).map((item, i) => render(item, items[from + i - 1]));
  const left = items.length - from - size;
  if (left > 0) {
    const onclick = ({ target }) => {
      const added = paged(items, size, render, from + size);
      target.replaceWith(...added);
      focusFirst(added);
    };
    nodes.push(html("button", { class: "more", onclick }, say.more(left)));
  }
  return nodes.flat().filter(Boolean);
}
