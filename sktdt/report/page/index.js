// Drawing the view: the page's words, the controls, the list of stories and the open story.

const collator = new Intl.Collator("ja");
const ORDERS = {
  size: (a, b) => a.rows.length - b.rows.length || a.story.last - b.story.last,
  last: (a, b) => a.story.last - b.story.last,
  first: (a, b) => a.story.first - b.story.first,
  headline: (a, b) => collator.compare(storyTitle(a.story), storyTitle(b.story)),
};
const months = monthsWithArticles();
// What the view's search and period give.
const results = { terms: [], isSplit: false, matching: [], listed: [] };

function language() {
  const preferred = navigator.languages.map((tag) => tag.split("-")[0]);
  return view.lang || report.language || preferred.find((tag) => tag in LANGUAGES) || "en";
}

const pageTitle = () =>
  Object.hasOwn(say.titles, report.title) ? say.titles[report.title] : report.title;
const pagePeriod = () => dated && stories.length > 0 && spanLabel(firstTime, lastTime);

function drawWords() {
  document.documentElement.lang = language();
  say = LANGUAGES[language()];
  for (const node of document.querySelectorAll("[data-say]")) refill(node, say[node.dataset.say]);
  for (const node of document.querySelectorAll("[data-label]")) {
    node.setAttribute("aria-label", say[node.dataset.label]);
  }
  byId("language").lang = language() === "ja" ? "en" : "ja";
  byId("search").placeholder = say.searchHint;
  byId("period").title = say.clearPeriod;
  refill(byId("title"), pageTitle());
  const totals = [say.articles(nArticles), say.stories(stories.length), pagePeriod()];
  refill(byId("totals"), factLine(totals));
  if (report.limit) refill(byId("excerpts"), say.excerpts(report.limit));
  const options = months.map((value) =>
    html("option", { value }, say.month(...calendar(namedPeriod(value).from))),
  );
  refill(byId("month"), html("option", { value: "" }, say.anyMonth), options);
}

function drawControls() {
  const period = readPeriod(view);
  for (const end of ["from", "to"]) {
    // Setting a date that is being typed would start it again.
    const value = dated ? view[end].slice(0, 10) : view[end];
    if (byId(end).value !== value) byId(end).value = value;
  }
  const month = namedPeriod(view.from.slice(0, 7));
  const isMonth = dated && month && month.from === period.from && month.to === period.to;
  byId("month").value = months.find((each) => isMonth && view.from.startsWith(each)) ?? "";
  byId("period").hidden = !period;
  refill(byId("period"), period && `${periodLabel(period)} ✕`);
  byId("hide-lone").checked = Boolean(view.singles);
  byId("hide-doubtful").checked = Boolean(view.doubtful);
  byId("lone-option").hidden = !view.singles && stories.every((story) => story.size > 1);
  byId("doubtful-option").hidden = !view.doubtful && !articles.doubtful?.some(Boolean);
  for (const button of byId("sorts").children) {
    const { sort } = button.dataset;
    const active = sort === view.sort;
    button.setAttribute("aria-pressed", active);
    button.setAttribute("aria-label", active ? say.sorted(say[sort], isDescending()) : say[sort]);
    button.dataset.arrow = active ? (isDescending() ? " ↓" : " ↑") : "";
  }
}

function findStories() {
  const [smallest, period] = [view.singles ? 2 : 1, readPeriod(view)];
  Object.assign(results, searchWords(view.q, smallest));
  results.listed = period ? search(results.terms, period, smallest) : results.matching;
}

function storyEntry({ story, rows }) {
  const { terms } = results;
  const total = rows.length < story.rows.length && say.outOf(story.rows.length);
  return storyLink(
    story,
    "entry",
    html("span", { class: "size" }, html("b", {}, number(rows.length)), total),
    html("span", { class: "headline", lang: "ja" }, marked(storyTitle(story), terms)),
    html(
      "span",
      { class: "muted", lang: "ja" },
      `${spanLabel(story.first, story.last)}　`,
      story.stage && html("b", {}, `${story.stage}　`),
      marked(story.keywords.join(say.comma), terms),
    ),
  );
}

function drawList(onPeriod) {
  const [sign, period] = [isDescending() ? -1 : 1, readPeriod(view)];
  // Ties go by place in the report, so that the order depends on the address alone.
  const listed = results.listed.sort(
    (a, b) => sign * ORDERS[view.sort](a, b) || a.story.start - b.story.start,
  );
  const why = period && period.from >= period.to ? say.reversedPeriod : say.noStory;
  const nothing = html("p", { class: "muted nothing" }, why);
  refill(byId("count"), say.stories(listed.length));
  refill(byId("split"), results.isSplit && say.splitSearch(results.terms));
  refill(byId("stories"), listed.length ? paged(listed, 100, storyEntry) : nothing);
  byId("stories").scrollTop = 0;
  byId("overview").hidden = !stories.length;
  refill(byId("overview"), stories.length && overview(results.matching, listed, period, onPeriod));
}

function drawStory(options) {
  const story = findStory(view.story);
  const hits = results.listed.find((each) => each.story === story)?.rows;
  // A story that is only too small for the list has not failed a search.
  const isSought = results.terms.length > 0 || readPeriod(view);
  const shown = { hits: isSought ? hits : story?.rows, terms: results.terms, ...options };
  document.body.classList.toggle("reading", Boolean(view.story));
  document.body.classList.toggle("single", stories.length === 1 && Boolean(story));
  byId("story").hidden = !view.story;
  refill(byId("story"), story ? storyView(story, shown) : view.story && unknownStoryView(view.story));
  const page = [pageTitle(), pagePeriod()].filter(Boolean).join(" ");
  document.title = story ? `${storyTitle(story)} | ${page}` : page;
}
