// Building elements. Strings only ever become text nodes or attribute values, never markup.

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const counted = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
const range = (from, to) => Array.from({ length: to - from }, (_, i) => from + i);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Short facts in a line, which wraps between them and not inside a date.
const factLine = (facts) =>
  facts.filter(Boolean).map((fact, i) => [i > 0 && " · ", html("span", { class: "fact" }, fact)]);

// The first `size` items, and a button that adds more, so that long lists stay cheap.
function paged(items, size, render, from = 0) {
  const nodes = items.slice(from, from + size).map((item, i) => render(item, items[from + i - 1]));
  const left = items.length - from - size;
  if (left > 0) {
    const onclick = (event) => event.target.replaceWith(...paged(items, size, render, from + size));
    nodes.push(html("button", { class: "more", onclick }, `Show more (${number(left)} left)`));
  }
  return nodes.flat().filter(Boolean);
}
