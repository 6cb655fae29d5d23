// The view, which the address holds in full: #story=12&q=台風&from=2024-05-01&sort=last

const SORTS = { size: "desc", last: "desc", first: "asc", headline: "asc" };
const DEFAULTS = {
  story: "",
  q: "",
  from: "",
  to: "",
  sort: "size",
  order: "",
  singles: "",
  doubtful: "",
  lang: "",
};
let view = DEFAULTS;

const isDescending = () => (view.order || SORTS[view.sort]) === "desc";
const isNarrow = () => innerWidth < 900;

function readAddress() {
  const text = location.hash.slice(1);
  const given = new URLSearchParams(text.includes("=") ? text : `story=${text}`);
  const read = Object.fromEntries(Object.keys(DEFAULTS).map((key) => [key, given.get(key) ?? ""]));
  const oneOf = (key, options) => (options.includes(read[key]) ? read[key] : DEFAULTS[key]);
  return {
    ...read,
    ...periodText(readPeriod(read)),
    sort: oneOf("sort", Object.keys(SORTS)),
    order: oneOf("order", ["asc", "desc"]),
    singles: oneOf("singles", ["hide"]),
    doubtful: oneOf("doubtful", ["hide"]),
    lang: oneOf("lang", Object.keys(LANGUAGES)),
  };
}

function address(changes = {}) {
  const entries = Object.entries({ ...view, ...changes });
  return `#${new URLSearchParams(entries.filter(([key, value]) => value !== DEFAULTS[key]))}`;
}

// Point a link at its story in the present view.
function aim(link) {
  const { story } = link.dataset;
  link.href = address({ story });
  if (story) link.setAttribute("aria-current", story === view.story);
  return link;
}

// With no story, the link leads back to the list.
const storyLink = (story, name, ...children) =>
  aim(html("a", { class: name, "data-story": story?.id ?? "" }, ...children));
