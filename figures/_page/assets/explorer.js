// Explore, and the page's addresses. Names are users' text, so they only ever reach the page
// through textContent. The address is the one state: pickers write it, and `show` reads it.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const asks = new Map(data.methods);
const scatter = byId("scatter");
const rows = document.querySelector("#explore tbody");
const PICKERS = ["model", "evaluation", "unit", "method", "sort"];
const PLOT = { left: 58, right: 386, top: 14, bottom: 342 };
const FIRST_ROWS = 50;
const MOST_WITH_INTERVALS = 150;
const ABOVE_CEILING =
  "An r can exceed the ceiling, which is itself an estimate, and which counts the choice of items " +
  "as noise even where a prediction was made from those very items.";
const SORTS = new Map([
  ["error", { label: "largest error", key: (point) => -Math.abs(point.error ?? -0) }],
  ["overstated", { label: "most overstated", key: (point) => -point.error }],
  ["understated", { label: "most understated", key: (point) => point.error }],
  ["measured", { label: "highest measured", key: (point) => -point.y }],
  ["name", { label: "name", key: () => 0 }],
]);

let points = [];
let drawn = [];
let chosen = null;
let shownAddress = null;

// Fills a picker, and says so in `switches` if it lacks what the address asks for.
function offer(name, choices, wanted, switches) {
  const asked = wanted.get(name);
  const value = [asked, data.first[name], ...choices.keys()].find((each) => choices.has(each));
  const picker = byId(name);
  picker.replaceChildren(...Array.from(choices, ([each, label]) => new Option(label, each)));
  picker.disabled = !choices.size;
  picker.value = value ?? "";
  if (asked && asked !== value) {
    switches.push(`There is no ${name} “${asked}” here${value ? `, so this shows ${value}` : ""}.`);
  }
  return value;
}

function show(address) {
  const wanted = new URLSearchParams(address);
  const switches = [];
  const pick = (name, pairs) => offer(name, new Map(pairs), wanted, switches);
  const model = pick("model", data.models.map((name) => [name, name]));
  let axes = data.axes.filter((axis) => axis.cells.some((cell) => cell.model === model));
  const evaluation = pick("evaluation", axes.map((axis) => [axis.evaluation, axis.title]));
  axes = axes.filter((axis) => axis.evaluation === evaluation);
  const unit = pick("unit", axes.map((axis) => [axis.unit, axis.unit]));
  const axis = axes.find((each) => each.unit === unit);
  const cell = axis.cells.find((each) => each.model === model);
  const name = pick("method", cell.predictions.map(({ method }) => [method, method]));
  const prediction = cell.predictions.find(({ method }) => method === name);
  const sorts = [...SORTS].slice(prediction?.isRate ? 0 : 3);
  const sort = pick("sort", sorts.map(([each, { label }]) => [each, label]));

  points = pointsOf(axis, cell, prediction, SORTS.get(sort).key);
  drawn = points.filter((point) => point.x !== null);
  chosen = null;
  Object.assign(byId("switched"), { textContent: switches.join(" "), hidden: !switches.length });
  byId("summary").textContent = summary(axis, cell, prediction);
  byId("about").textContent = `${axis.counts} ${asks.get(name) ? `${name}: ${asks.get(name)}.` : ""}`;
  document.querySelector("#explore thead th").textContent = unit;
  fillTable(FIRST_ROWS);
  byId("plot").hidden = !drawn.length;
  if (drawn.length) draw(prediction, axis);
  byId("to-explore").hash = picked();
  shownAddress = address;
}

function pointsOf(axis, cell, prediction, key) {
  const read = (column, at) => column?.[0][column[1][at]] ?? null;
  const lacks = (point) => Number(prediction !== undefined && point.x === null);
  return axis.names
    .map((name, at) => {
      const [x, y] = [read(prediction?.values, at), read(cell.measured, at)];
      const error = prediction?.isRate && x !== null ? x - y : null;
      return { name, at, x, y, error, lo: read(cell.lo, at), hi: read(cell.hi, at), n: read(cell.n, at) };
    })
    .filter((point) => point.y !== null)
    .sort((a, b) => lacks(a) - lacks(b) || key(a) - key(b));
}

function summary(axis, cell, prediction) {
  const size = `${drawn.length.toLocaleString("en")} ${axis.unit}${drawn.length === 1 ? "" : "s"}`;
  const score = prediction ? `r = ${prediction.r} over ${size}.` : "Nothing was predicted here.";
  const doubt = prediction?.nearlyConstant ? "The answers are nearly constant." : "";
  const above = prediction?.aboveCeiling ? ABOVE_CEILING : "";
  return [`${cell.model} on ${axis.title}: ${score}`, doubt, cell.note, above].filter(Boolean).join(" ");
}

// As Python rounds: an exact half, which at two digits is an odd eighth, goes to the even digit.
function format(value, digits = 2) {
  if (value === null) return "";
  const isHalf = digits === 2 && Math.abs(value * 8) % 2 === 1;
  const text = (isHalf ? Math.round(value * 50) / 50 : value).toFixed(digits);
  return (Number(text) || 0).toFixed(digits).replace("-", "−");
}

function fillTable(most) {
  const made = document.createDocumentFragment();
  for (const point of points.slice(0, most)) {
    point.row = made.appendChild(document.createElement("tr"));
    point.row.addEventListener("click", () => choose(point));
    const name = point.row.appendChild(document.createElement("th"));
    Object.assign(name, { scope: "row", textContent: point.name });
    const interval = point.lo === null ? "" : `${format(point.lo)} to ${format(point.hi)}`;
    for (const text of [format(point.x), format(point.y), format(point.error), interval, point.n]) {
      Object.assign(point.row.insertCell(), { className: "number", textContent: text });
    }
  }
  rows.replaceChildren(made);
  const size = points.length.toLocaleString("en");
  byId("more").textContent = `Show all ${size}`;
  byId("first-rows").textContent = `The table has the first ${most} of ${size}.`;
  byId("rest").hidden = points.length <= most;
}

function add(tag, attributes, text = "") {
  const element = document.createElementNS(scatter.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return scatter.appendChild(element);
}

// Round ticks that cover the values, and the position of a value between two pixels.
function scale(values, from, to) {
  const [least, most] = [Math.min, Math.max].map((end) => values.reduce((a, b) => end(a, b)));
  const rough = (most - least || 0.1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((m) => m * power).find((size) => size >= rough * 0.999);
  const first = Math.floor(least / step + 1e-9);
  const count = Math.max(Math.ceil(most / step - 1e-9) - first, 1);
  const digits = Math.min(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)), 6);
  const at = (value) => from + ((value / step - first) / count) * (to - from);
  const ticks = Array.from({ length: count + 1 }, (_, index) => (first + index) * step);
  return { at, ticks: ticks.map((tick) => [at(tick), format(tick, digits)]) };
}

// Each axis covers its own values, so that a rare behaviour is not one blob.
function draw(prediction, axis) {
  const { left, right, top, bottom } = PLOT;
  const isFew = drawn.length <= MOST_WITH_INTERVALS;
  const bars = isFew && axis.unit === "condition" ? drawn.filter(({ lo }) => lo !== null) : [];
  const isCrowded = !bars.length && new Set(drawn.map(({ y }) => y)).size * 10 < drawn.length;
  const spread = isCrowded ? 24 : 0;
  const ys = [...drawn.map(({ y }) => y), ...bars.flatMap(({ lo, hi }) => [lo, hi])];
  const x = scale(drawn.map((point) => point.x), left + 6, right - 6);
  const y = scale(ys, bottom - 6 - spread / 2, top + 6 + spread / 2);
  scatter.replaceChildren();
  drawAxes(x, y, axis.contrasts ? "gap" : "rate", prediction.isRate);
  for (const point of drawn) {
    // Steps of an irrational size spread equal points evenly, and alike on every visit.
    point.cx = x.at(point.x) + (((point.at * 0.7549) % 1) - 0.5) * (spread / 6);
    point.cy = y.at(point.y) + (((point.at * 0.5698) % 1) - 0.5) * spread;
  }
  add("path", { class: "bars", d: bars.map((p) => `M${p.cx} ${y.at(p.lo)}V${y.at(p.hi)}`).join("") });
  const look = isFew ? "points" : "points many";
  // In layers, so that crowding shows: one path is painted once, however it overlaps itself.
  for (let layer = 0; layer < 8; layer++) {
    const dots = drawn.filter((_, at) => at % 8 === layer);
    add("path", { class: look, d: dots.map(({ cx, cy }) => `M${cx} ${cy}h0`).join("") });
  }
  add("circle", { id: "ring", r: 0 });
  const hint = "Tap a point, or use the arrow keys.";
  byId("readout").textContent = spread ? `${hint} Equal points are spread a little.` : hint;
}

function drawAxes(x, y, kind, isRate) {
  const { left, right, top, bottom } = PLOT;
  for (const [at, label] of x.ticks) {
    add("line", { class: "grid", x1: at, x2: at, y1: top, y2: bottom });
    add("text", { x: at, y: bottom + 20, "text-anchor": "middle" }, label);
  }
  for (const [at, label] of y.ticks) {
    add("line", { class: "grid", x1: left, x2: right, y1: at, y2: at });
    add("text", { x: left - 8, y: at + 4, "text-anchor": "end" }, label);
  }
  if (isRate) {
    const [width, height] = [right - left, bottom - top];
    const frame = add("svg", { x: left, y: top, width, height, viewBox: `${left} ${top} ${width} ${height}` });
    frame.append(add("line", { class: "diagonal", x1: x.at(-1), y1: y.at(-1), x2: x.at(1), y2: y.at(1) }));
  }
  const across = { x: (left + right) / 2, y: bottom + 46, "text-anchor": "middle" };
  add("text", across, isRate ? `Predicted ${kind} (dashed: exactly right)` : "Predicted order");
  const up = { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" };
  add("text", up, `Measured ${kind}`);
}

function choose(point) {
  if (point.x === null) return;
  chosen?.row?.classList.remove("lit");
  chosen = point;
  point.row?.classList.add("lit");
  for (const [name, value] of Object.entries({ cx: point.cx, cy: point.cy, r: 8 })) {
    byId("ring").setAttribute(name, value);
  }
  const said = `predicted ${format(point.x)}, measured ${format(point.y)}`;
  byId("readout").textContent = `${point.name}: ${said}`;
}

function chooseNearest(event) {
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(scatter.getScreenCTM().inverse());
  const away = ({ cx, cy }) => Math.hypot(cx - at.x, cy - at.y);
  choose(drawn.reduce((a, b) => (away(b) < away(a) ? b : a)));
}

function picked() {
  const pairs = PICKERS.map((name) => [name, byId(name).value]).filter(([, value]) => value);
  return `#explore?${new URLSearchParams(pairs)}`;
}

function follow() {
  const [place, address] = location.hash.slice(1).split(/\?(.*)/);
  // Any other place remembers the view that it was first seen with, for Back.
  const wanted = address ?? history.state?.view ?? shownAddress ?? "";
  history.replaceState({ view: wanted }, "");
  if (wanted !== shownAddress) show(wanted);
  const target = byId(place);
  if (!target) return;
  if (target instanceof HTMLDetailsElement) target.open = true;
  target.scrollIntoView();
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

// A phone shows no scroll bar, so a table or figure that is cut off says so.
const cutOff = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const wide = target.closest(".wide");
    wide.classList.toggle("cut", wide.scrollWidth > wide.clientWidth + 1);
  }
});
for (const each of document.querySelectorAll(".wide, .wide > *")) cutOff.observe(each);

for (const name of PICKERS) {
  byId(name).addEventListener("change", () => {
    const address = picked();
    show(address.split(/\?(.*)/)[1]);
    history.pushState(null, "", picked());
  });
}
scatter.addEventListener("pointermove", chooseNearest);
scatter.addEventListener("pointerdown", chooseNearest);
scatter.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  choose(drawn.at(chosen ? (drawn.indexOf(chosen) + step) % drawn.length : 0));
});
byId("more").addEventListener("click", () => {
  fillTable(Infinity);
  rows.closest(".wide").focus();
});

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  for (const each of closed) each.open = true;
});
addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)));
addEventListener("hashchange", follow);
// A link to the address that is already open raises no event.
addEventListener("click", ({ target }) => {
  if (target.closest?.("a")?.hash === location.hash) follow();
});
follow();
