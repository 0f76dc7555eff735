// The picker. Names are users' text, so they only ever reach the page through textContent.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const pickers = Object.fromEntries(
  ["model", "evaluation", "method"].map((name) => [name, document.getElementById(name)]),
);
const scatter = document.getElementById("scatter");
const rows = document.querySelector("#explore tbody");
const PLOT = { left: 58, right: 386, top: 14, bottom: 342 };

// What the reader last asked for, kept while they pass through a cell that lacks it.
const wanted = { ...data.first };

function offer(name, choices, label) {
  const options = choices.map((choice) => new Option(label(choice[name]), choice[name]));
  const chosen = choices.find((choice) => choice[name] === wanted[name]) ?? choices[0];
  pickers[name].replaceChildren(...options);
  pickers[name].disabled = !chosen;
  if (chosen) pickers[name].value = chosen[name];
  return chosen;
}

function update() {
  const models = data.models.map((_, model) => ({ model }));
  const { model } = offer("model", models, (at) => data.models[at]);
  const cells = data.cells.filter((cell) => cell.model === model);
  const cell = offer("evaluation", cells, (at) => data.evaluations[at].name);
  const prediction = offer("method", cell.predictions, (at) => data.methods[at].name);
  const evaluation = data.evaluations[cell.evaluation];
  const points = evaluation.conditions
    .map((name, at) => ({
      name,
      x: prediction?.values[at] ?? null,
      y: cell.measured[at],
      lo: cell.lo[at],
      hi: cell.hi[at],
      n: cell.n[at],
    }))
    .filter((point) => point.y !== null)
    .sort((a, b) => b.y - a.y);
  rows.replaceChildren(...points.map(tableRow));
  const paired = points.filter((point) => point.x !== null);
  document.getElementById("summary").textContent = summary(cell, prediction, paired.length, evaluation.unit);
  scatter.replaceChildren();
  scatter.style.display = prediction ? "" : "none";
  if (prediction) draw(paired, data.methods[prediction.method], evaluation.contrasts);
}

function summary(cell, prediction, size, unit) {
  const score = prediction
    ? `r = ${prediction.r} over ${size} ${unit}${size === 1 ? "" : "s"}.`
    : "Nothing was predicted of this cell.";
  const dropped = cell.dropped && ` The leaderboard drops this cell (${cell.dropped}).`;
  return `${score} Noise ceiling: ${cell.ceiling}.${dropped}`;
}

function format(value, digits = 2) {
  if (value === null) return "n/a";
  return (Number(value.toFixed(digits)) || 0).toFixed(digits).replace("-", "−");
}

function tableRow(point) {
  point.row = document.createElement("tr");
  const name = point.row.appendChild(document.createElement("th"));
  Object.assign(name, { scope: "row", textContent: point.name });
  const interval = `${format(point.lo)} to ${format(point.hi)}`;
  for (const text of [format(point.x), format(point.y), interval, point.n]) {
    Object.assign(point.row.insertCell(), { className: "number", textContent: text });
  }
  return point.row;
}

function add(parent, tag, attributes, text = "") {
  const element = document.createElementNS(scatter.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Round ticks that cover the values, and the position of a value between two pixels.
function scale(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = (most - least || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((m) => m * power).find((size) => size >= rough * 0.999);
  const first = Math.floor(least / step + 1e-9);
  const count = Math.max(Math.ceil(most / step - 1e-9) - first, 1);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const at = (value) => from + ((value / step - first) / count) * (to - from);
  const ticks = Array.from({ length: count + 1 }, (_, index) => (first + index) * step);
  return { at, ticks: ticks.map((tick) => [at(tick), format(tick, digits)]) };
}

function draw(points, method, contrasts) {
  const { left, right, top, bottom } = PLOT;
  const xs = points.map((point) => point.x);
  const ys = [...points.flatMap((point) => [point.lo, point.hi]), ...(contrasts ? [0] : [0, 1])];
  const x = scale(method.rate ? [...xs, ...ys] : xs, left, right);
  const y = scale(method.rate ? [...xs, ...ys] : ys, bottom, top);
  drawAxes(x, y, contrasts ? "contrast" : "rate", method.rate);
  for (const point of points) {
    const [cx, cy] = [x.at(point.x), y.at(point.y)];
    const mark = add(scatter, "g", { class: "point", color: method.colour });
    add(mark, "title", {}, `${point.name}: predicted ${format(point.x)}, measured ${format(point.y)}`);
    add(mark, "line", { x1: cx, x2: cx, y1: y.at(point.lo), y2: y.at(point.hi) });
    add(mark, "circle", { cx, cy, r: 5 });
    lightTogether([mark, point.row]);
  }
}

function drawAxes(x, y, kind, isRate) {
  const { left, right, top, bottom } = PLOT;
  for (const [at, label] of x.ticks) {
    add(scatter, "line", { class: "grid", x1: at, x2: at, y1: top, y2: bottom });
    add(scatter, "text", { x: at, y: bottom + 20, "text-anchor": "middle" }, label);
  }
  for (const [at, label] of y.ticks) {
    add(scatter, "line", { class: "grid", x1: left, x2: right, y1: at, y2: at });
    add(scatter, "text", { x: left - 8, y: at + 4, "text-anchor": "end" }, label);
  }
  if (isRate) add(scatter, "line", { class: "diagonal", x1: left, y1: bottom, x2: right, y2: top });
  const across = { x: (left + right) / 2, y: bottom + 46, "text-anchor": "middle" };
  add(scatter, "text", across, isRate ? `Predicted ${kind}` : "Predicted score (order only)");
  const up = { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" };
  add(scatter, "text", up, `Measured ${kind}`);
}

function lightTogether(elements) {
  const light = (on) => () => elements.forEach((element) => element.classList.toggle("lit", on));
  for (const element of elements) {
    element.addEventListener("pointerenter", light(true));
    element.addEventListener("pointerleave", light(false));
  }
}

for (const [name, picker] of Object.entries(pickers)) {
  picker.addEventListener("change", () => {
    wanted[name] = Number(picker.value);
    update();
  });
}
for (const link of document.querySelectorAll("a[data-model]")) {
  link.addEventListener("click", () => {
    wanted.model = Number(link.dataset.model);
    wanted.evaluation = Number(link.dataset.evaluation);
    update();
  });
}
update();
