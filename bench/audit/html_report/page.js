"use strict";

const ADDED_SECONDS = 1; // to each side of a clip's frame
const marks = new Map(); // from a missed face's controls to its correction
const byId = (id) => document.getElementById(id);

function during(element, seconds) {
  if (element.dataset.time === undefined) return {};
  const time = Number(element.dataset.time);
  return { start_s: Math.max(0, time - seconds), end_s: time + seconds };
}

function spared() {
  return [...document.querySelectorAll(".spare :checked")].map((input) => ({
    file: input.dataset.file,
    action: "spare",
    box: JSON.parse(input.dataset.box),
    ...during(input, ADDED_SECONDS),
  }));
}

function showCount() {
  byId("status").textContent = `To cover: ${marks.size}. To leave uncovered: ${spared().length}.`;
}

function addMark(picture, x, y) {
  const controls = byId("mark").content.firstElementChild.cloneNode(true);
  const sliders = controls.elements;
  const outline = document.createElement("span");
  const [width, height] = [Number(picture.dataset.width), Number(picture.dataset.height)];

  function update() {
    const half = Math.max(1, (sliders.size.value * Math.min(width, height)) / 200);
    const [across, down] = [(sliders.x.value * width) / 100, (sliders.y.value * height) / 100];
    const box = [
      Math.max(0, across - half),
      Math.max(0, down - half),
      Math.min(width, across + half),
      Math.min(height, down + half),
    ].map(Math.round);
    Object.assign(outline.style, {
      left: `${(100 * box[0]) / width}%`,
      top: `${(100 * box[1]) / height}%`,
      width: `${(100 * (box[2] - box[0])) / width}%`,
      height: `${(100 * (box[3] - box[1])) / height}%`,
    });
    const { file } = picture.dataset;
    marks.set(controls, { file, action: "add", box, ...during(picture, ADDED_SECONDS) });
  }

  outline.className = "box new";
  [sliders.x.value, sliders.y.value] = [x, y];
  controls.addEventListener("input", update);
  controls.querySelector("button").addEventListener("click", () => {
    marks.delete(controls);
    controls.remove();
    outline.remove();
    picture.querySelector(".add").focus();
    showCount();
  });
  picture.querySelector(".frame").append(outline);
  picture.querySelector(".added").append(controls);
  update();
  showCount();
  sliders.x.focus({ preventScroll: true });
}

function download(name, type, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
}

for (const picture of document.querySelectorAll(".picture[data-width]")) {
  const frame = picture.querySelector(".frame");
  picture.querySelector(".add").addEventListener("click", () => addMark(picture, 50, 50));
  frame.addEventListener("click", (event) => {
    const { left, top, width, height } = frame.getBoundingClientRect();
    addMark(picture, (100 * (event.clientX - left)) / width, (100 * (event.clientY - top)) / height);
  });
}
document.addEventListener("change", showCount);

byId("save").addEventListener("click", () => {
  const earlier = JSON.parse(byId("corrections").dataset.earlier);
  const boxes = [...earlier, ...marks.values(), ...spared()];
  download("boxes.json", "application/json", JSON.stringify({ format_version: 1, boxes }, null, 2));
});

byId("copy").addEventListener("click", () => {
  const copy = document.documentElement.cloneNode(true);
  copy.querySelectorAll(".picture, img, script").forEach((element) => element.remove());
  copy.querySelector("#no-pictures").hidden = false;
  download("audit-no-pictures.html", "text/html", `<!doctype html>\n${copy.outerHTML}`);
});
