// Finding stories by their words, and marking those words.

// Full-width and half-width letters, and upper and lower case, find each other.
const fold = (text) => text.normalize("NFKC").toLowerCase();
const folded = [];
const searchable = (row) =>
  (folded[row] ??= fold(`${articles.headline[row]}\n${texts[row]}\n${articles.id?.[row] ?? ""}`));

// Fold in slices after the page is up, so that the first search does not have to.
function foldAhead(from = 0) {
  const to = Math.min(from + 2000, texts.length);
  for (let row = from; row < to; row++) searchable(row);
  if (to < texts.length) setTimeout(foldAhead, 0, to);
}

// The stories with an article in `period` that has every term; `rows` lists such articles. Terms
// that only the story's name, headline or keywords have count for all of its articles.
function search(terms, period, smallest) {
  const found = [];
  for (const story of stories) {
    let { rows } = story;
    if (rows.length + story.elsewhere < smallest) continue;
    if (period) rows = rows.filter((row) => times[row] >= period.from && times[row] < period.to);
    for (const term of terms) {
      const having = rows.filter((row) => searchable(row).includes(term));
      if (having.length || !isCalled(story, term)) rows = having;
    }
    if (rows.length) found.push({ story, rows });
  }
  return found;
}

function isCalled(story, term) {
  const isNumber = /^\d+$/.test(story.name);
  story.searchable ??= fold(
    [story.given_name, isNumber ? "" : story.name, story.headline, ...story.keywords].join("\n"),
  );
  return story.searchable.includes(term) || (isNumber && `#${story.name}` === term);
}

// People shorten compounds: 耐震偽装 is written 耐震強度偽装.
function compoundParts(term) {
  if (!Intl.Segmenter || !/^[\p{sc=Han}\p{sc=Katakana}ー]{4,}$/u.test(term)) return [term];
  const segments = new Intl.Segmenter("ja", { granularity: "word" }).segment(term);
  const parts = Array.from(segments, ({ segment }) => segment);
  return parts.every((part) => part.length > 1) ? parts : [term];
}

// The stories that match `query` at any time, with the terms that found them. Compounds are taken
// apart only if nothing has them whole.
function searchWords(query, smallest) {
  const typed = fold(query).split(/\s+/).filter(Boolean);
  const exact = { terms: typed, matching: search(typed, null, smallest), isSplit: false };
  const terms = exact.matching.length ? typed : typed.flatMap(compoundParts);
  const matching = terms.length > typed.length ? search(terms, null, smallest) : [];
  return matching.length ? { terms, matching, isSplit: true } : exact;
}

// `text` as strings and <mark> elements.
function marked(text, terms) {
  if (!terms.some((term) => fold(text).includes(term))) return [text];
  // Folding changes lengths, so keep where each folded unit came from. A half-width voicing mark
  // folds together with the kana before it.
  let plain = "";
  const origins = [];
  for (const { 0: letter, index } of text.matchAll(/.[\uff9e\uff9f\p{M}]*/gsu)) {
    plain += fold(letter);
    while (origins.length < plain.length) origins.push([index, index + letter.length]);
  }
  const spans = [];
  for (const term of terms) {
    for (let at = plain.indexOf(term); at >= 0; at = plain.indexOf(term, at + term.length)) {
      spans.push([origins[at][0], origins[at + term.length - 1][1]]);
    }
  }
  const parts = [];
  let done = 0;
  for (const [from, to] of spans.sort((a, b) => a[0] - b[0])) {
    if (to <= done) continue;
    parts.push(text.slice(done, from), html("mark", {}, text.slice(Math.max(from, done), to)));
    done = to;
  }
  return [...parts, text.slice(done)];
}
