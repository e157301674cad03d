// The case explorer. Its state is the page's address, and users' text is only ever set as text.
const PAGE = 50;
const PAGE_TEXT = 60000; // laying out long diffs is most of a filter's time
const CONTEXT = 160; // characters shown on each side of a fold
const RUNS = ["Baseline", "Candidate", "Rechecks", "Main, oldest first"];

const explorer = document.getElementById("cases");
const form = explorer.querySelector("form");
const list = explorer.querySelector(".list");
const more = explorer.querySelector(".more");
const count = explorer.querySelector("output");
const cases = JSON.parse(document.getElementById("data").textContent);
let found = [];
let hits = null; // matches any of the words searched for

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child));
  return element;
}

// A diff is what both texts start with, then threes of what was, what is, and what follows in both.
const sideOf = (pieces, side) => pieces.filter((_, index) => index % 3 !== 3 - side);

function textsOf(entry) {
  entry.texts ??= [
    ...[entry.edit, ...entry.answers.map((each) => each.outputs)].flatMap((each) => (each ? [1, 2].map((side) => sideOf(each, side).join("")) : [])),
    [entry.id, ...entry.slices, ...entry.tags].join("\n"),
    entry.input, entry.expected, entry.error,
    ...entry.answers.flatMap((each) => [each.before, each.after, each.reason]),
  ].filter((text) => text);
  return entry.texts;
}

// A change that takes no room, such as a line break, is given a sign.
function marked(mark, piece, nodes) {
  const element = make(mark, "", ...nodes);
  const sign = (unseen) => (unseen === "\n" ? "↵" : `U+${unseen.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
  if (/^[\s\p{Cf}]+$/u.test(piece)) element.dataset.sign = (piece.slice(0, 8).match(/[^ \t]/gu) ?? []).map(sign).join(" ");
  return element;
}

// Draws pieces as one text: with hits marked even across pieces, and long shared parts folded.
function drawn(pieces, mark, unfold) {
  const whole = pieces.join("");
  const spans = hits ? [...whole.matchAll(hits)].slice(0, 200).map((hit) => [hit.index, hit.index + hit[0].length]) : [];
  const between = (from, to) => {
    const nodes = [];
    for (const [start, end] of spans.filter(([start, end]) => start < to && end > from)) {
      nodes.push(whole.slice(from, Math.max(start, from)), make("mark", "", whole.slice(Math.max(start, from), Math.min(end, to))));
      from = Math.min(end, to);
    }
    return [...nodes, whole.slice(from, to)];
  };
  const inPair = (at) => at - /[\udc00-\udfff]/.test(whole[at]);
  const element = make("div", "text");
  element.dir = "auto";
  let at = 0;
  pieces.forEach((piece, index) => {
    let [from, to] = [at, (at += piece.length)];
    if (index % 2) return void (piece && element.append(marked(mark, piece, between(from, to))));
    // Both ends stay, since the answer often comes last, and so does each hit.
    const kept = [[from, from], ...spans.filter(([start, end]) => start < to && end > from), [to, to]];
    for (const [[, end], [next]] of unfold ? kept.slice(1).map((each, place) => [kept[place], each]) : []) {
      if (next - end < 3 * CONTEXT) continue;
      const [start, stop] = [inPair(end + CONTEXT), inPair(next - CONTEXT)];
      const button = make("button", "fold", `${(stop - start).toLocaleString("en")} more characters`);
      button.addEventListener("click", unfold);
      element.append(...between(from, start), button);
      from = stop;
    }
    element.append(...between(from, to));
  });
  if (!whole.trim()) element.append(make("i", "", whole ? "only spaces" : "empty"));
  return element;
}

function link(text, wanted) {
  const element = make("a", "", text);
  element.href = `#${new URLSearchParams(wanted)}`;
  return element;
}

function card(entry, wanted, folded = true) {
  const unfold = folded && (() => {
    const whole = card(entry, wanted, false);
    element.replaceWith(whole);
    whole.focus({ preventScroll: true });
  });
  const labelled = (name, pieces, mark) => make("section", "", make("h4", "", name), drawn(pieces, mark, unfold));
  const plain = (name, text) => (text == null ? null : labelled(name, [text]));
  const pair = (pieces, was, now) =>
    pieces && make("div", "pair", labelled(was, sideOf(pieces, 1), "del"), labelled(now, sideOf(pieces, 2), "ins"));
  const findings = entry.findings.filter((each) => !wanted.check || each.checks.includes(wanted.check));
  const places = [...new Set(findings.map((each) => each.answer))];
  const trace = (href) => href && Object.assign(make("a", "", "trace"), { href, rel: "noreferrer", target: "_blank" });
  const answer = (place) => {
    const { outputs, before, after, reason } = entry.answers[place];
    const labels = findings.filter((each) => each.answer === place).map((each) => each.label || "must-pass");
    return [
      places.length > 1 && make("h4", "", "The runs that tell most on ", make("code", "", labels.join(", "))),
      outputs?.length === 1 ? plain("Both outputs, which are the same", outputs[0]) : pair(outputs, "Baseline output", "Candidate output"),
      plain("Baseline output", before),
      plain("Candidate output", after),
      plain("The judge's reason", reason),
    ];
  };
  const element = make(
    "article", `case ${findings[0].kinds[0]}`,
    make("header", "",
      make("h3", "", link(drawn([entry.id]), { case: entry.id })),
      ...entry.slices.map((slice) => link(slice, { slice })),
      ...entry.tags.map((tag) => link(`#${tag}`, { tag })),
      ...places.map((place) => trace(entry.answers[place].link))),
    ...findings.map((each) =>
      make("div", `finding ${each.kinds[0]}`,
        each.label && make("code", "", each.label),
        make("b", "", each.text),
        each.record && make("span", "record", each.record),
        ...each.runs.map((runs, side) => runs.length &&
          make("span", "runs", RUNS[side], ...runs.map((run) => make("span", /^[a-z]/.test(run) && run, run)))))),
    plain("Error", entry.error),
    plain("Input", entry.input),
    pair(entry.edit, `The ${entry.edited} was`, "It is now"),
    plain("Expected", entry.expected),
    ...places.flatMap(answer),
  );
  element.tabIndex = 0;
  return element;
}

const wantedNow = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function showMore() {
  const first = list.children.length;
  let room = PAGE_TEXT;
  for (const entry of found.slice(first, first + PAGE)) {
    room -= list.appendChild(card(entry, wantedNow())).textContent.length;
    if (room < 0) break;
  }
  const left = found.length - list.children.length;
  more.hidden = !left;
  more.textContent = `Show more (${left.toLocaleString("en")} left)`;
  return list.children[first];
}

function filter() {
  const wanted = wantedNow();
  for (const field of form.querySelectorAll("input, select")) {
    const value = wanted[field.name] ?? "";
    // A slice in which nothing moved is not on offer, but a link can still ask for it.
    if (field.options && ![...field.options].some((each) => each.value === value)) field.add(new Option(value));
    if (field.value !== value) field.value = value;
  }
  const words = (wanted.q ?? "").split(/\s+/).filter((word) => word).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const patterns = words.map((word) => new RegExp(word, "i"));
  hits = words.length ? new RegExp(words.sort((a, b) => b.length - a.length).join("|"), "gi") : null;
  const fits = (each) => (!wanted.check || each.checks.includes(wanted.check)) && (!wanted.kind || each.kinds.includes(wanted.kind));
  found = cases.filter((entry) =>
    (!wanted.case || entry.id === wanted.case) &&
    (!wanted.slice || entry.slices.includes(wanted.slice)) &&
    (!wanted.tag || entry.tags.includes(wanted.tag)) &&
    entry.findings.some(fits) &&
    patterns.every((pattern) => textsOf(entry).some((text) => pattern.test(text))));
  count.value = `${found.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")} cases`;
  form.querySelector(".clear").hidden = found.length === cases.length && !hits;
  list.replaceChildren();
  showMore();
}

function go(address, replace) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  filter();
  if (explorer.getBoundingClientRect().top < 0) explorer.scrollIntoView();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", (event) => {
  // Back undoes a whole search, not one letter of it.
  const isTyping = event.target.name === "q" && Boolean(wantedNow().q);
  go(`#${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`, isTyping);
});
document.addEventListener("click", (event) => {
  const address = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(address);
  explorer.scrollIntoView();
  (list.firstElementChild ?? form.elements.q).focus({ preventScroll: true });
});
more.addEventListener("click", () => showMore().focus());
list.addEventListener("keydown", (event) => {
  const from = event.target;
  const to = { j: from.nextElementSibling, k: from.previousElementSibling, Home: list.firstElementChild, End: list.lastElementChild }[event.key];
  if (!to || !from.matches(".case") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  to.focus({ preventScroll: true });
  to.scrollIntoView();
});
// Whatever takes the focus must not end up under the filters.
new ResizeObserver(() => list.style.setProperty("--filters", `${form.offsetHeight + 8}px`)).observe(form);
list.addEventListener("focusin", ({ target }) => {
  const hidden = form.getBoundingClientRect().bottom - target.getBoundingClientRect().top;
  if (hidden > 0 && target.matches(":focus-visible")) target.scrollIntoView();
});
addEventListener("popstate", filter);

explorer.querySelector(".live").hidden = false;
filter();
if (location.hash.length > 1) explorer.scrollIntoView();
setTimeout(() => cases.forEach((entry) => textsOf(entry)), 50); // ahead of the first search
