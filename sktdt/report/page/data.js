// The report's tables. Articles are stored story by story, in time order.

const report = JSON.parse(byId("data").textContent);
const texts = JSON.parse(byId("texts").textContent);
byId("data").remove();
byId("texts").remove();
const { articles } = report;

// Time is seconds on the articles' own clock, read as UTC; with no dates, the article's number.
const dated = "date" in articles;
const times = dated ? articles.date : articles.position.map((position) => position + 1);
const DAY = 86400;
const wholeDays = dated && times.every((time) => time % DAY === 0);
const [firstTime, lastTime] = report.span ?? [1, times.reduce((a, b) => Math.max(a, b), 1)];

const isWild = (row) => times[row] < firstTime || times[row] > lastTime;
const isDoubtful = (row) => Boolean(articles.doubtful?.[row]);

// Tracked stories can share an article, which then has a row in each.
const nArticles = new Set(articles.position).size;
const sharesArticles = nArticles < texts.length;
const wildRows = range(0, texts.length).filter(isWild);
const wildTimes = [...new Map(wildRows.map((row) => [articles.position[row], times[row]])).values()];
wildTimes.sort((a, b) => a - b);

let nextRow = 0;
const stories = report.stories.size.map((size, index) => {
  const story = { start: nextRow, end: (nextRow += size) };
  for (const name in report.stories) story[name] = report.stories[name][index];
  // The present stage, if the story is divided by its stages.
  const stage = articles.stage?.slice(story.start, story.end).findLast((name) => name !== null);
  story.stage = story.phases.includes(String(stage)) && String(stage);
  // An article that has no story goes by its own id.
  story.id = story.name || `@${articles.id?.[story.start] || articles.position[story.start] + 1}`;
  return story;
});

const storyWithId = new Map();
for (const story of stories) {
  // Only articles with no story can have one id, where the input repeats it.
  if (storyWithId.has(story.id)) story.id += `@${articles.position[story.start] + 1}`;
  storyWithId.set(story.id, story);
}
const aliases = new Map(report.aliases);
const findStory = (id) => storyWithId.get(id) ?? storyWithId.get(aliases.get(id));

const idLabel = (id) => (/^\d+$/.test(id) ? `#${id}` : id);
const storyTitle = (story) => story.given_name || story.headline || say.empty;

const relatedTo = ({ name }) =>
  (report.related.name ?? []).flatMap((each, pair) =>
    each === name
      ? { story: findStory(report.related.related[pair]), shared: report.related.shared?.[pair] }
      : [],
  );

// Give each story the `rows` that are shown, and their `first` and `last` times that are not wild.
function chooseRows(hideDoubtful) {
  for (const story of stories) {
    const all = range(story.start, story.end);
    story.rows = hideDoubtful ? all.filter((row) => !isDoubtful(row)) : all;
    const usual = story.rows.filter((row) => !isWild(row));
    const rows = [usual, story.rows, all].find((some) => some.length);
    story.first = times[rows[0]];
    story.last = times[rows.at(-1)];
  }
}
