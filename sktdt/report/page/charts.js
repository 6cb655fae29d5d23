// Charts. Horizontal positions are percentages, so they fit any width without being redrawn.

const N_LANES = 8;
const phaseClass = (phase) => `phase-${phase % 11}`;
const percent = (share) => `${(100 * share).toFixed(2)}%`;

// Round times that enclose `from` to `to` in at most about `most` steps, with a label for each.
function roundTimes(from, to, most) {
  const steps = dated
    ? [
        ...[1, 5, 15, 60, 180, 360, 720].map((minutes) => 60 * minutes),
        DAY,
        2 * DAY,
        7 * DAY,
        14 * DAY,
      ]
    : range(0, 10).flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));
  const step = steps.find((size) => (to - from) / size <= most);
  let timeAt, label;
  if (step) {
    const origin = dated ? 4 * DAY : 0; // A Monday.
    const start = origin + Math.floor((from - origin) / step) * step;
    timeAt = (i) => start + i * step;
    label = (time) =>
      dated ? (time % DAY ? clock(time) : say.dayOfYear(...calendar(time))) : number(time);
  } else {
    const months = [1, 2, 3, 6, 12, 24, 60, 120, 600, 1200, 24000].find(
      (size) => (to - from) / (size * 30.4 * DAY) <= most,
    );
    const date = new Date(from * 1000);
    const start = Math.floor((date.getUTCFullYear() * 12 + date.getUTCMonth()) / months) * months;
    timeAt = (i) => new Date(0).setUTCFullYear(0, start + i * months) / 1000;
    label = (time) => (months < 12 ? say.month : say.year)(...calendar(time));
  }
  const edges = [timeAt(0)];
  while (edges.at(-1) <= to) edges.push(timeAt(edges.length));
  return { edges, label };
}

// `share(time)` runs from 0 to 1; `grid` and `axis` draw the ticks.
function timeScale(from, to) {
  const share = (time) =>
    time < from ? 0 : time > to ? 1 : to > from ? (time - from) / (to - from) : 0.5;
  const { edges, label } = roundTimes(from, to, isNarrow() ? 4 : 8);
  // A label at the very end would spill out of the chart.
  const ticks = edges.filter((time) => time >= from && share(time) < 0.97 && time <= to);
  const x = (time) => percent(share(time));
  const grid = () =>
    ticks.map((t) => svg("line", { class: "grid", x1: x(t), x2: x(t), y2: "100%" }));
  const axis = () =>
    svg(
      "svg",
      { class: "axis", height: 18, "aria-hidden": true },
      ticks.map((t) => svg("text", { x: x(t), y: 14 }, label(t))),
    );
  const covers = (time) => time >= from && time <= to;
  return { share, x, grid, axis, covers };
}

// The dot of `group`, hollow if it is doubtful. A wild date is an arrow just off the axis.
function dot(group, scale, name, cy, r) {
  const [row] = group;
  const what = group.length > 1 ? say.articles(group.length) : articles.headline[row];
  const doubt = isDoubtful(row) ? ` (${say.doubtful})` : "";
  const title = svg("title", {}, `${dayLabel(times[row])}  ${what}${doubt}`);
  const [classes, x] = [`dot ${name}${doubt && " doubtful"}`, scale.x(times[row])];
  if (scale.covers(times[row])) return svg("circle", { class: classes, cx: x, cy, r }, title);
  const d = scale.share(times[row]) ? "M7-5l8 5-8 5z" : "M-7-5l-8 5 8 5z";
  return svg("svg", { x, y: cy }, svg("path", { class: `${classes} wild`, d }, title));
}

// `rows` in groups that would be drawn on top of each other.
function together(rows, scale, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const place = `${Math.round(scale.share(times[row]) * 150)} ${scale.covers(times[row])}`;
    const key = `${place} ${isDoubtful(row)} ${keyOf(row)}`;
    groups.get(key)?.push(row) ?? groups.set(key, [row]);
  }
  return [...groups.values()];
}

// One dot for each group of a story's articles, which grows with their number.
function lane(story, scale, classOf) {
  const ends = { x1: scale.x(story.first), x2: scale.x(story.last), y1: "50%", y2: "50%" };
  const dots = together(story.rows, scale, classOf).map((group) => {
    const r = Math.min(3.8 + 1.1 * Math.log2(group.length), 11);
    return dot(group, scale, classOf(group[0]), "50%", r);
  });
  const line = svg("line", { class: "span", ...ends });
  return svg("svg", { class: "lane", height: 24, "aria-hidden": true }, scale.grid(), line, dots);
}

// An article that is in several stories counts once.
function countsBetween(edges, groups) {
  const counts = edges.slice(1).fill(0);
  const seen = new Set();
  for (const { rows } of groups) {
    let bin = 0;
    for (const row of rows) {
      if (isWild(row) || (sharesArticles && seen.has(articles.position[row]))) continue;
      if (sharesArticles) seen.add(articles.position[row]);
      while (times[row] >= edges[bin + 1]) bin++;
      counts[bin]++;
    }
  }
  return counts;
}

// The days of the wild dates, each of which can be chosen as the period.
function wildNote(onPeriod) {
  const days = [...new Set(wildTimes.map((time) => Math.floor(time / DAY) * DAY))];
  const buttons = days.slice(0, 3).map((day, i) => {
    const onclick = () => onPeriod({ from: day, to: day + DAY });
    return [i > 0 && say.comma, html("button", { class: "link", onclick }, dayLabel(day))];
  });
  const parts = [say.wildDates(wildTimes.length), buttons, days.length > 3 && " …"];
  return html("p", { id: "wild", class: "muted" }, parts);
}

// The `matching` articles over time, above a lane for each of the first stories `listed`.
function overview(matching, listed, period, onPeriod) {
  let { edges } = roundTimes(firstTime, lastTime, isNarrow() ? 60 : 130);
  if (wholeDays && edges[1] - edges[0] < DAY) {
    edges = range(firstTime / DAY, lastTime / DAY + 2).map((day) => day * DAY);
  }
  const scale = timeScale(edges[0], edges.at(-1));
  const hits = countsBetween(edges, matching);
  const tallest = Math.max(1, ...hits);
  const bars = hits.map((count, bin) => {
    const [from, to] = [edges[bin], edges[bin + 1]];
    const place = {
      x: scale.x(from),
      width: percent(0.88 * (scale.share(to) - scale.share(from))),
    };
    const bar = (name, share) =>
      svg("rect", { class: name, ...place, y: percent(1 - share), height: percent(share) });
    const onclick = ({ shiftKey }) => {
      if (shiftKey && period) {
        onPeriod({ from: Math.min(from, period.from), to: Math.max(to, period.to) });
      } else onPeriod(period?.from === from && period.to === to ? null : { from, to });
    };
    const isOutside = period && (to <= period.from || from >= period.to);
    return svg(
      "g",
      { class: `bin${isOutside ? " dim" : ""}`, onclick },
      svg("title", {}, say.bar(periodLabel({ from, to }), count)),
      bar("target", 1),
      bar("hits", count / tallest),
    );
  });
  const lanes = listed.slice(0, N_LANES).map(({ story, rows }) => {
    const isHit = new Set(rows);
    return storyLink(
      story,
      "row",
      html("span", { class: "label", lang: "ja", title: story.headline }, storyTitle(story)),
      lane(story, scale, (row) => (isHit.has(row) ? "" : "dim")),
    );
  });
  const caption = html(
    "div",
    { class: "label" },
    html("h2", {}, say.overview),
    html("span", { class: "muted" }, say.barHint(tallest)),
  );
  const volume = svg("svg", { height: 64, "aria-hidden": true }, scale.grid(), bars);
  return [
    html("div", { class: "row volume" }, caption, volume),
    lanes,
    html("div", { class: "row" }, html("span"), scale.axis()),
    wildTimes.length > 0 && wildNote(onPeriod),
  ];
}

// A story's articles by phase: by score where there are scores, else along one line.
function storyChart(story) {
  const scale = timeScale(story.first, story.last);
  const classOf = (row) => phaseClass(articles.phase[row]);
  const plot = (articles.score ? scorePlot : lane)(story, scale, classOf);
  const name = articles.score ? "chart scores" : "chart";
  return html("div", { class: name, role: "img", "aria-label": say.chart }, plot, scale.axis());
}

function scorePlot({ rows, threshold }, scale, classOf) {
  const scores = [threshold, ...rows.map((row) => articles.score[row])].filter((s) => s !== null);
  const [low, high] = articles.probability
    ? [0, 1]
    : [Math.min, Math.max].map((pick) => scores.reduce((a, b) => pick(a, b), scores[0]));
  const y = (score) => (score === null ? 10 : 140 - (104 * (score - low)) / (high - low || 1));
  const level = (score, name, text) => [
    svg("line", { class: name, x2: "100%", y1: y(score), y2: y(score) }),
    svg("text", { class: "level", x: -18, y: y(score) + 4 }, text),
  ];
  const levels = scores.length ? new Set([low, high, articles.probability ? 0.5 : low]) : [];
  const dots = together(rows, scale, (row) => Math.round(y(articles.score[row]) / 3)).map((group) =>
    dot(group, scale, classOf(group[0]), y(articles.score[group[0]]), 5),
  );
  const measure = articles.probability ? say.probability : say.score;
  return svg(
    "svg",
    { height: 162 },
    scale.grid(),
    svg("text", { class: "level", transform: "rotate(-90)", x: -88, y: -52, id: "measure" }, measure),
    level(null, "grid", say.seeds),
    [...levels].map((score) => level(score, "grid", score.toFixed(2))),
    threshold !== null && [
      svg("line", { class: "threshold", x2: "100%", y1: y(threshold), y2: y(threshold) }),
      svg(
        "text",
        { class: "level", x: "100%", y: y(threshold) + 15 },
        `${say.threshold} ${threshold.toFixed(2)}`,
      ),
    ],
    dots,
  );
}
