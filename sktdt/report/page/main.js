// What the reader does: each action changes the view, and the view is drawn and put in the address.

let drawn = {};
let lastOpen = "";
let lastTypedIn = null;
let typing;
let onScreen = null;

// Draw the parts that `view` has changed. After a new search, `refiltered` leaves a story that no
// longer matches.
function draw(refiltered = false) {
  const changed = (...keys) => keys.some((key) => view[key] !== drawn[key]);
  const filters = ["q", "from", "to", "singles", "doubtful"];
  if (changed("lang")) drawWords();
  if (changed("doubtful")) chooseRows(Boolean(view.doubtful));
  if (changed(...filters)) findStories();
  if (changed(...filters, "lang", "sort", "order")) drawList(setPeriod);
  const wanted = storyToOpen(refiltered);
  view = { ...view, story: findStory(wanted)?.id ?? wanted };
  const oldId = wanted !== view.story && wanted;
  if (oldId || changed(...filters, "lang", "story")) {
    drawStory({ oldId, onKeyword: searchFor, onDoubtful: toggleDoubtful });
  }
  drawControls();
  document.querySelectorAll("[data-story]").forEach(aim);
  lastOpen = view.story || lastOpen;
  drawn = view;
}

function storyToOpen(refiltered) {
  if (view.story && !refiltered) return view.story;
  // A phone shows the list alone until a story is chosen.
  if (isNarrow() && stories.length > 1) return "";
  // `lastOpen` outlasts a search that finds nothing.
  const kept = results.listed.find(({ story }) => story.id === lastOpen);
  return (kept ?? results.listed[0])?.story.id ?? "";
}

// Back undoes each action, but all the keys of one word or date `typedIn` a control at once.
function go(changes, { refiltered = false, typedIn = null } = {}) {
  const before = address();
  view = { ...view, ...changes };
  draw(refiltered);
  if (address() === before) return;
  history[typedIn && typedIn === lastTypedIn ? "replaceState" : "pushState"](null, "", address());
  lastTypedIn = typedIn;
}

function followAddress() {
  clearTimeout(typing);
  lastTypedIn = null;
  view = readAddress();
  byId("search").value = view.q;
  draw();
  history.replaceState(null, "", address());
}

function setPeriod(period) {
  const hadFocus = document.activeElement.matches("#period, #wild button");
  go(periodText(period), { refiltered: Boolean(period) });
  if (hadFocus) byId(period ? "period" : "from").focus({ preventScroll: true });
}

function searchFor(word) {
  clearTimeout(typing);
  byId("search").value = word;
  go({ q: word }, { refiltered: true });
  byId("search").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function toggleDoubtful(hide) {
  go({ doubtful: hide ? "hide" : "" });
  byId("toggle-doubtful").focus({ preventScroll: true });
}

function focusStory() {
  const { top } = byId("story").getBoundingClientRect();
  if (top < 0 || top > innerHeight - 240) byId("story").scrollIntoView();
  byId("story").querySelector("h2").focus({ preventScroll: true });
}

function focusList() {
  const entries = [...document.querySelectorAll(".entry")];
  const entry = entries.find(({ dataset }) => dataset.story === lastOpen) ?? entries[0];
  (entry ?? byId("search")).focus();
}

function leaveStory() {
  if (isNarrow() || !findStory(view.story)) go({ story: "" });
  focusList();
}

function searchSoon({ isComposing }) {
  clearTimeout(typing);
  // Kana that are not yet converted and confirmed are no query.
  if (isComposing) return;
  const q = byId("search").value;
  const run = () => {
    const isEdit = q && view.q && (q.startsWith(view.q) || view.q.startsWith(q));
    if (!isEdit) lastTypedIn = null;
    if (q !== view.q) go({ q }, { refiltered: Boolean(q.trim()), typedIn: "search" });
  };
  if (texts.length > 5000) typing = setTimeout(run, 150);
  else run();
}

// Paper gets every article of the story, opened. The screen's own nodes are put back afterwards.
// Chromium's media query can say "not print" between the print events, so only the `signal` that
// began the printing ends it.
function setPrinting(isPrinting, signal) {
  const story = findStory(view.story);
  if (isPrinting && story && !onScreen) {
    onScreen = { signal, nodes: [...byId("story").childNodes], focused: document.activeElement };
    refill(byId("story"), storyView(story, { hits: story.rows, onPaper: true }));
  } else if (!isPrinting && onScreen?.signal === signal) {
    refill(byId("story"), onScreen.nodes);
    onScreen.focused.focus({ preventScroll: true });
    onScreen = null;
  }
}

byId("search").oninput = searchSoon;
byId("search").addEventListener("compositionend", searchSoon);
for (const end of ["from", "to"]) {
  byId(end).onchange = ({ target: { value } }) =>
    go({ [end]: namedPeriod(value) ? value : "" }, { refiltered: Boolean(value), typedIn: end });
}
byId("month").onchange = ({ target }) => setPeriod(namedPeriod(target.value));
byId("period").onclick = () => setPeriod(null);
byId("hide-lone").onchange = ({ target: { checked } }) =>
  go({ singles: checked ? "hide" : "" }, { refiltered: checked });
byId("hide-doubtful").onchange = ({ target }) => go({ doubtful: target.checked ? "hide" : "" });
byId("language").onclick = ({ target }) => go({ lang: target.lang });
for (const button of byId("sorts").children) {
  button.onclick = () => {
    const { sort } = button.dataset;
    const reversed = isDescending() ? "asc" : "desc";
    go({ sort, order: sort === view.sort && reversed !== SORTS[sort] ? reversed : "" });
  };
}
document.onclick = (event) => {
  const story = event.target.closest("[data-story]")?.dataset.story;
  if (story === undefined || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!story) return leaveStory();
  go({ story });
  focusStory();
};
byId("story").onkeydown = ({ key }) => {
  if (key === "Escape") leaveStory();
};
onpopstate = () => {
  const [before, focused] = [view.story, document.activeElement];
  followAddress();
  // The focus moves only if it was on something that has now gone.
  const isLost = !focused.offsetParent;
  if (view.story !== before && isLost) (view.story ? focusStory : focusList)();
};
// A window that widens opens a story beside the list.
matchMedia("(min-width: 900px)").onchange = () => {
  if (!view.story) followAddress();
};
onbeforeprint = () => setPrinting(true, "event");
onafterprint = () => setPrinting(false, "event");
matchMedia("print").onchange = ({ matches }) => setPrinting(matches, "media");

followAddress();
setTimeout(foldAhead, 100);
