// Times and periods, as people read them and as the address holds them. A period runs from `from`
// up to but not including `to`, and either may be infinite.

const isoTime = (time) => new Date(time * 1000).toISOString();
const clock = (time) => isoTime(time).slice(11, 16);

function calendar(time) {
  const date = new Date(time * 1000);
  return [date.getUTCFullYear(), date.getUTCMonth() + 1, date.getUTCDate()];
}

const dayLabel = (time) => (dated ? say.day(...calendar(time)) : say.numbered(time));
const clockLabel = (time) => `${dayLabel(time)} ${clock(time)}`;
const timeLabel = (time) => (dated && time % DAY ? clockLabel(time) : dayLabel(time));

function spanLabel(first, last) {
  if (dayLabel(first) === dayLabel(last)) return dayLabel(first);
  if (!dated) return dayLabel(first) + say.until + dayLabel(last);
  const sameYear = calendar(first)[0] === calendar(last)[0];
  return dayLabel(first) + say.until + say.lastDay(...calendar(last), sameYear);
}

function periodLabel({ from, to }) {
  const hasClock = dated && (from % DAY || to % DAY);
  if (!hasClock && isFinite(to - from) && from < to) return spanLabel(from, to - 1);
  const label = (time) => (isFinite(time) ? (hasClock ? clockLabel : dayLabel)(time) : "");
  return (label(from) + say.until + label(to - 1)).trim();
}

// The address names a period's first and last day, minute or article; "" is an open end.
function periodText(period) {
  const write = (edge, inside) => {
    if (!isFinite(edge)) return "";
    return dated ? isoTime(inside).slice(0, edge % DAY ? 16 : 10) : String(inside);
  };
  const { from = -Infinity, to = Infinity } = period ?? {};
  return { from: write(from, from), to: write(to, to - 1) };
}

// The month, day, minute or article that `text` names; null if it names none.
function namedPeriod(text) {
  if (!dated) return /^\d{1,15}$/.test(text) ? { from: Number(text), to: Number(text) + 1 } : null;
  const [, month, day, minute] = /^(\d{4}-\d\d)(?:(-\d\d)(T\d\d:\d\d)?)?$/.exec(text) ?? [];
  const from = month ? Date.parse(`${month}${day ?? "-01"}${minute ?? "T00:00"}Z`) / 1000 : NaN;
  if (isNaN(from)) return null;
  if (day) return { from, to: from + (minute ? 60 : DAY) };
  const [year, number] = calendar(from);
  return { from, to: new Date(0).setUTCFullYear(year, number) / 1000 };
}

function readPeriod({ from, to }) {
  const [first, last] = [from, to].map(namedPeriod);
  return first || last ? { from: first?.from ?? -Infinity, to: last?.to ?? Infinity } : null;
}

// The months that have an article, such as "2024-05".
function monthsWithArticles() {
  const days = new Set(dated ? times.map((time) => Math.floor(time / DAY)) : []);
  return [...new Set(Array.from(days, (day) => isoTime(day * DAY).slice(0, 7)))].sort();
}
