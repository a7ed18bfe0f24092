// The list of all marks, and saving.

const TOTALS = { add: "To cover", accept: "Fine", show: "To show", no_face: "No face" };
const viewers = new Map();

function download(name, type, text) {
  element("a", { href: URL.createObjectURL(new Blob([text], { type })), download: name }).click();
}

function summarise() {
  const totals = Object.entries(TOTALS).flatMap(([action, name]) => {
    const number = marks.filter((mark) => WORDS[mark.action] === WORDS[action]).length;
    return number ? [`${name}: ${number}.`] : [];
  });
  const unsaved = boxesFile() === lastSaved ? "" : " Not saved yet.";
  byId("status").textContent = (totals.join(" ") || "No marks.") + unsaved;
  const now = new Set(marks.map((mark) => JSON.stringify(asSaved(mark))));
  const isGone = (mark) => mark.action === "add" && !now.has(JSON.stringify(asSaved(mark)));
  byId("less-cover").hidden = !review.earlier.some(isGone);
  byId("all-marks").replaceChildren(...marks.map(markItem));
}

function markItem(mark) {
  const article = viewers.get(mark.file)?.root.parentElement;
  const name = element("bdi", {}, mark.file);
  const file = article ? element("a", { href: `#${article.id}` }, name) : name;
  const remove = button("Remove", (event) => {
    if (event.detail < 2) removeMarks(mark.file, (each) => each === mark);
  });
  return element("li", {}, file, `: ${describeMark(mark)} `, remove);
}

function save(event) {
  if (event.detail > 1) return;
  lastSaved = boxesFile();
  download("boxes.json", "application/json", lastSaved);
  changed();
}

function saveCopy() {
  const copy = document.documentElement.cloneNode(true);
  copy.querySelectorAll(".picture, img, script").forEach((each) => each.remove());
  copy.querySelector("#no-pictures").hidden = false;
  download("audit-no-pictures.html", "text/html", `<!doctype html>\n${copy.outerHTML}`);
}

function start() {
  for (const root of document.querySelectorAll(".viewer")) {
    const viewer = new Viewer(root);
    viewers.set(viewer.file, viewer);
    new Answers(viewer);
  }
  watchers.push(summarise);
  loadMarks();
  addEventListener("pageshow", (event) => event.persisted && loadMarks());
  addEventListener("storage", (event) => event.key === STORAGE_KEY && loadMarks()); // another tab
  byId("save").onclick = save;
  byId("copy").onclick = saveCopy;
}

// A page that touches localStorage before Chromium has registered it gets an empty one, which
// silently keeps nothing. Chromium answers this request only after that.
Promise.allSettled([navigator.storage?.estimate?.()]).then(start);
