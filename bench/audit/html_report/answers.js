// The controls with which a person answers for a file's spots, and adjusts its marks.

const SAME_PLACE = 0.6; // intersection over union: a face within another's box has less
const BEYOND_S = 0.3; // a face may show a little before it is first found

class Answers {
  constructor(viewer) {
    this.viewer = viewer;
    this.editors = new Map(); // by a mark's id
    this.questions = new Map(); // by a spot's number
    const part = (name) => viewer.root.querySelector(name);
    [this.list, this.chosen, this.faceless] = [".marks", ".chosen", ".faceless"].map(part);
    viewer.items.forEach((item, n) => item.querySelector(".answer").append(this.question(n)));
    viewer.onSpot = (number) => this.choose(number);
    viewer.onMark = (id) => this.editors.get(id).focus();
    viewer.onTime = () => this.editors.forEach((editor) => editor.update());
    this.listCovers(part(".covers"));
    this.faceless?.addEventListener("change", () => {
      const { file, seen } = viewer;
      if (this.faceless.checked) addMark({ file, action: "no_face", seen });
      else removeMarks(file, (mark) => !mark.box);
    });
    viewer.root.parentElement.querySelector(".none-of-them")?.addEventListener("click", () => {
      viewer.items.forEach((item, number) => {
        if (item.matches(".faint") && !this.markOf(number)) this.answer(number, "no_face");
      });
    });
    watchers.push((file) => (file ?? viewer.file) === viewer.file && this.update());
  }

  listCovers(select) {
    const { spots, items, frames } = this.viewer;
    if (!select) return;
    spots.forEach(({ box, time }, number) => {
      const name = `Cover at ${corner(box)}${frames ? `, ${seconds(time)}` : ""}`;
      if (number >= items.length) select.add(new Option(name, number));
    });
    select.onchange = () => select.value && this.choose(Number(select.value), false);
    this.covers = select;
  }

  choose(number, takesFocus = true) {
    const { viewer } = this;
    const spot = viewer.spots[number];
    viewer.chosen = number;
    if (!isWithin(viewer.time, ...spot.whole)) viewer.goTo(spot.time);
    if (number >= viewer.items.length) {
      this.covers.value = number;
      this.chosen.replaceChildren(element("p", {}, spot.text), this.question(number));
    }
    this.update();
    if (takesFocus) this.questions.get(number).querySelector(":checked").focus();
  }

  question(number) {
    if (this.questions.has(number)) return this.questions.get(number);
    const { viewer } = this;
    const spot = viewer.spots[number];
    const choices = ["", ...spot.answers].map((value) => {
      const input = element("input", { type: "radio", name: "answer", value, autocomplete: "off" });
      input.onchange = () => this.answer(number, value);
      const uncovers = value === "show" && spot.answers.includes("accept");
      const note = uncovers ? element("span", { className: "note" }, "removes the cover") : "";
      return element("label", { className: "choice" }, input, WORDS[value] ?? "No answer", note);
    });
    const name = number < viewer.items.length ? `place ${number + 1}` : "this cover";
    const form = element(
      "form",
      { role: "radiogroup", ariaLabel: `Answer for ${name}` },
      ...choices,
    );
    form.onsubmit = (event) => event.preventDefault();
    const find = button("Find it in the picture", () => {
      viewer.chosen = number;
      viewer.goTo(spot.time);
      viewer.draw();
      viewer.frame.scrollIntoView({ block: "center" });
    });
    const made = element(
      "div",
      { className: "question" },
      form,
      number < viewer.items.length ? find : "",
    );
    this.questions.set(number, made);
    return made;
  }

  isAbout(mark, spot) {
    const holds = mark.box && isWithin(spot.time, mark.start_s, mark.end_s);
    return holds && overlap(boxAt(mark, spot.time), spot.box) >= SAME_PLACE;
  }

  // An earlier mark is a spot's answer, unless the audit has found fault with the spot since.
  markOf(number) {
    const spot = this.viewer.spots[number];
    const isSettled = spot.kind === "answered" || spot.kind === "cover";
    const own = this.viewer.marks;
    const earlier = (mark) => isSettled && mark.earlier && this.isAbout(mark, spot);
    return own.find((mark) => mark.spot === number) ?? own.find(earlier);
  }

  answer(number, action) {
    const { viewer } = this;
    const spot = viewer.spots[number];
    const before = this.markOf(number);
    const isContrary = (mark) =>
      action && mark.spot === undefined && mark.action !== action && this.isAbout(mark, spot);
    removeMarks(viewer.file, (mark) => mark === before || isContrary(mark));
    if (!action) return;
    const mark = { file: viewer.file, action, box: spot.box, spot: number };
    if (spot.path.length) mark.path = structuredClone(spot.path);
    if (action !== "add") mark.seen = action === "accept" ? spot.seen : viewer.seen;
    const times =
      action === "add" ? viewer.during(...spot.found, BEYOND_S) : viewer.during(...spot.whole);
    addMark({ ...mark, ...times });
  }

  update() {
    const { viewer } = this;
    const own = viewer.marks;
    for (const { mark, root } of this.editors.values()) {
      if (own.includes(mark)) continue;
      root.remove();
      this.editors.delete(mark.id);
    }
    for (const mark of own) {
      const hasNothingToSet = !mark.box
        ? this.faceless
        : mark.spot >= 0 && mark.action !== "add" && !viewer.frames;
      if (hasNothingToSet) continue;
      if (!this.editors.has(mark.id)) {
        const editor = new Editor(viewer, mark);
        this.editors.set(mark.id, editor);
        if (mark.spot < viewer.items.length) this.question(mark.spot).append(editor.root);
        else this.list.prepend(editor.root);
      }
      this.editors.get(mark.id).update();
    }
    for (const [number, question] of this.questions) {
      question.querySelector("form").elements.answer.value =
        this.markOf(number)?.action.replace("spare", "show") ?? "";
    }
    if (this.faceless) this.faceless.checked = own.some((mark) => !mark.box);
    viewer.root.parentElement.querySelector(".to-save").hidden = own.every((mark) => mark.earlier);
    viewer.draw();
  }
}
