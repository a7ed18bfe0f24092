"use strict";

// The marks: entries of a boxes file, which also hold the page's own `id`, `spot` and `earlier`.

const WORDS = {
  add: "Cover this",
  accept: "This output is fine",
  show: "Show this person",
  spare: "Show this person",
  no_face: "I looked: no face",
};
const SLACK_S = 0.001;
const byId = (id) => document.getElementById(id);
const review = JSON.parse(byId("review").textContent);
const STORAGE_KEY = `deidbench ${review.id} ${location.pathname}`;
const watchers = [];
let marks = [];
let lastSaved;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, onclick) => element("button", { type: "button", onclick }, text);
const seconds = (time) => `${time.toFixed(2)} s`;
const corner = (box) =>
  box
    .slice(0, 2)
    .map((side) => Math.max(0, Math.round(side)))
    .join(", ");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const area = ([left, top, right, bottom]) => Math.max(right - left, 0) * Math.max(bottom - top, 0);

function overlap(one, other) {
  const shared = area(one.map((side, n) => (n < 2 ? Math.max : Math.min)(side, other[n])));
  return shared / (area(one) + area(other) - shared);
}

function isWithin(time, start, end) {
  return time >= (start ?? 0) - SLACK_S && time <= (end ?? Infinity) + SLACK_S;
}

// Of a mark or a spot. A path goes straight from each of its points to the next.
function boxAt({ box, path }, time) {
  if (!path?.length) return box;
  const next = path.findIndex(([at]) => at >= time);
  if (next <= 0) return path.at(next).slice(1);
  const [[from, ...one], [to, ...other]] = path.slice(next - 1, next + 1);
  return one.map((side, n) => side + ((other[n] - side) * (time - from)) / (to - from));
}

const asSaved = ({ id, spot, earlier, path, ...entry }) =>
  path?.length > 1 ? { ...entry, path } : { ...entry, box: path?.[0].slice(1) ?? entry.box };
const boxesFile = () => JSON.stringify({ format_version: 2, boxes: marks.map(asSaved) }, null, 1);

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    byId("kept").textContent = "This browser can't remember them. Save them before you leave.";
  }
}

function loadMarks() {
  marks = review.earlier.map((each, n) => ({ ...structuredClone(each), id: n, earlier: true }));
  lastSaved = boxesFile();
  const stored = withStorage((storage) => JSON.parse(storage.getItem(STORAGE_KEY)));
  if (stored) ({ marks, lastSaved } = stored);
  watchers.forEach((watcher) => watcher());
}

// Without a file, every file is drawn again.
function changed(file) {
  withStorage((storage) => storage.setItem(STORAGE_KEY, JSON.stringify({ marks, lastSaved })));
  watchers.forEach((watcher) => watcher(file));
}

function addMark(mark) {
  const id = Math.max(review.earlier.length, ...marks.map((each) => each.id + 1));
  marks.push({ ...mark, id });
  changed(mark.file);
  return id;
}

function removeMarks(file, isUnwanted) {
  marks = marks.filter((mark) => mark.file !== file || !isUnwanted(mark));
  changed(file);
}
