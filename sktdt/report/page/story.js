// The open story: its keywords, phases, related stories and articles.

// A stage is worth showing even when it is the only one. Phases are named by words, and numbered.
const isDivided = (story) => story.phases.length > 1 || story.stage;
const phaseName = (story, phase) => (story.stage ? "" : `${phase + 1}. `) + story.phases[phase];

// One line of a shut article, from just before its first match. The style sheet draws it from
// attributes, so that it is no text of the page and cannot be copied beside the article's own.
function preview(text, body, terms) {
  const start = body.length > 1 && body[0].length > 16 ? body[0].length - 14 : 0;
  const line = (start ? "…" : "") + text.slice(start, start + 200);
  const parts = marked(line, terms).map((part) =>
    html(part.nodeName ?? "span", { "data-text": part.textContent ?? part }),
  );
  return html("span", { class: "preview", lang: "ja", "aria-hidden": true }, parts);
}

function measureFact(row) {
  const value = (articles.probability ?? articles.score)?.[row];
  if (typeof value !== "number") return null;
  if (!articles.probability) return `${say.score} ${value.toFixed(2)}`;
  // Rounding must not lift a doubtful article to 0.50.
  const shown = (isDoubtful(row) ? Math.min(value, 0.49) : value).toFixed(2);
  return html("span", { title: say.probabilityHint }, `${say.probability} ${shown}`);
}

function articleEntry(row, terms, open) {
  // A first article joined nothing, so no words decided for it.
  const words = articles.new_story?.[row] ? [] : (articles.words?.[row] ?? []);
  const facts = [
    isDoubtful(row) && html("b", { class: "badge" }, say.doubtful),
    timeLabel(times[row]),
    isWild(row) && html("b", {}, say.wild),
    articles.id?.[row] && say.id(articles.id[row]),
    { seed: say.seed, detection: say.detection }[articles.found_by?.[row]],
    articles.probability && articles.new_story?.[row] && say.opener,
    measureFact(row),
  ];
  const wordList = html("span", { lang: "ja" }, words.join(say.comma));
  const text = texts[row].trim() === articles.headline[row] ? "" : texts[row];
  const body = marked(text, terms);
  const headline = marked(articles.headline[row] || say.empty, terms);
  const classes = `article ${phaseClass(articles.phase[row])}${isDoubtful(row) ? " doubtful" : ""}`;
  return html(
    text ? "details" : "div",
    { class: classes, open },
    html(
      text ? "summary" : "div",
      { class: "head", tabindex: !text && -1 },
      html("span", { class: "headline", lang: "ja" }, headline),
      html("span", { class: "muted" }, factLine(facts)),
      words.length > 0 && html("span", { class: "muted" }, say.decidingWords, wordList),
      text && preview(text, body, terms),
    ),
    text && html("p", { lang: "ja" }, body),
  );
}

function articleList(story, rows, terms, onPaper) {
  return paged(rows, onPaper ? rows.length : 50, (row, previous) => {
    const phase = articles.phase[row];
    const begins = isDivided(story) && phase !== articles.phase[previous];
    const heading = { class: `phase ${phaseClass(phase)}`, lang: "ja" };
    return [
      begins && html("h3", heading, phaseName(story, phase)),
      articleEntry(row, terms, onPaper || story.size === 1),
    ];
  });
}

function relatedList(story) {
  const links = paged(relatedTo(story), 3, ({ story: other, shared }) => {
    const facts = [
      say.articles(other.rows.length),
      spanLabel(other.first, other.last),
      shared && say.shared(shared),
    ];
    const title = html("span", { class: "link", lang: "ja" }, storyTitle(other));
    return storyLink(other, "relative", title, " ", html("span", { class: "muted" }, factLine(facts)));
  });
  const attributes = { id: "related", "aria-label": say.related };
  return links.length > 0 && html("nav", attributes, html("h3", {}, say.related), links);
}

function doubtNote(story, onDoubtful) {
  const n = range(story.start, story.end).filter(isDoubtful).length;
  const isHidden = story.rows.length < story.size;
  const attributes = { id: "toggle-doubtful", class: "link", onclick: () => onDoubtful(!isHidden) };
  const button = html("button", attributes, isHidden ? say.showThem : say.hideThem);
  const text = (isHidden ? say.doubtfulHidden : say.doubtfulShown)(n);
  return n > 0 && html("p", { id: "doubts", class: "muted" }, text, button);
}

const backLink = () => fill(storyLink(null, "link", say.back), { id: "back" }, []);

// `hits` are the story's articles that pass the search; at first only they are listed.
function storyView(story, { hits, terms = [], oldId, onKeyword, onDoubtful, onPaper = false }) {
  const all = story.rows;
  const list = html("div", { id: "articles" });
  const note = html("p", { class: "muted note" });
  const show = (rows, why) => {
    refill(list, articleList(story, rows, terms, onPaper));
    const onclick = () => {
      show(all);
      focusFirst([list]);
    };
    const isPart = rows.length < all.length;
    note.hidden = !why;
    refill(note, why, isPart && html("button", { class: "link", onclick }, say.showAll));
  };
  if (!hits) show(all, all.length > 0 && say.noneMatching);
  else show(hits, hits.length < all.length && say.matching(hits.length, all.length));

  const phases = story.phases.map((name, phase) => {
    const rows = all.filter((row) => articles.phase[row] === phase);
    const onclick = () => show(rows, say.inPhase(rows.length, all.length, name));
    const count = html("span", { class: "muted" }, ` ${number(rows.length)}`);
    const attributes = { class: `phase ${phaseClass(phase)}`, lang: "ja", onclick };
    return rows.length > 0 && html("button", attributes, name, count);
  });
  // A tracker's only story has a made-up name.
  const showsId = story.name !== story.given_name && !(articles.score && stories.length === 1);
  const facts = [
    showsId && idLabel(story.name),
    story.kind && html("span", { lang: "ja" }, story.kind),
    say.articles(all.length),
    spanLabel(story.first, story.last),
    story.elsewhere && say.elsewhere(story.elsewhere),
    story.next_stage && say.nextStage(story.next_stage),
  ];
  const keywords = story.keywords.map((word) =>
    html("button", { class: "chip", lang: "ja", onclick: () => onKeyword(word) }, word),
  );
  const isCut = onPaper && report.limit && all.some((row) => texts[row].length > report.limit);
  return [
    backLink(),
    oldId && html("p", { class: "notice", role: "status" }, say.merged(idLabel(oldId))),
    html("h2", { lang: "ja", tabindex: -1 }, storyTitle(story)),
    story.given_name && html("p", { lang: "ja" }, story.headline),
    html("p", { class: "muted" }, factLine(facts)),
    html("div", { id: "keywords", role: "group", "aria-label": say.keywords }, keywords),
    all.length > 1 && storyChart(story),
    phases.length > 1 &&
      html("div", { id: "phases", role: "group", "aria-label": say.phases }, phases),
    !onPaper && relatedList(story),
    doubtNote(story, onDoubtful),
    isCut && html("p", { class: "muted" }, say.excerpts(report.limit)),
    note,
    list,
  ];
}

const unknownStoryView = (id) => [
  backLink(),
  html(
    "div",
    { class: "notice", role: "alert" },
    html("h2", { tabindex: -1 }, say.unknown(idLabel(id))),
    html("p", {}, say.unknownHint),
  ),
];
