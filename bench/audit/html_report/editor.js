// One mark's times, place and size.

const SIDES = ["Left to right", "Top to bottom", "Width", "Height"];

class Editor {
  constructor(viewer, mark) {
    Object.assign(this, { viewer, mark, sliders: [], times: [] });
    this.legend = element("legend");
    this.root = element("fieldset", { className: "editor" }, this.legend);
    const isDrawn = mark.spot === undefined && !mark.earlier;
    if (isDrawn) this.root.append(this.actionChoice());
    if (mark.box && viewer.frames) this.root.append(...this.timeControls());
    if (mark.box && (isDrawn || mark.action === "add"))
      this.root.append(this.placeControls(isDrawn));
    const remove = button("Remove this mark", (event) => {
      if (event.detail > 1) return; // the next mark's button has moved under the pointer
      viewer.root.querySelector(".add").focus({ preventScroll: true });
      removeMarks(mark.file, (each) => each === mark);
    });
    this.root.append(remove);
  }

  focus() {
    this.root.querySelector("input, button").focus({ preventScroll: true });
  }

  actionChoice() {
    const { mark, viewer } = this;
    const options = [
      new Option(WORDS.add, "add"),
      new Option("Remove the cover that is here", "show"),
    ];
    const select = element("select", { ariaLabel: "What to do here" }, ...options);
    select.value = mark.action;
    select.onchange = () => {
      Object.assign(mark, {
        action: select.value,
        seen: select.value === "show" ? viewer.seen : undefined,
      });
      changed(mark.file);
    };
    return select;
  }

  timeControls() {
    const { mark, viewer } = this;
    const set = (key, time) => {
      if (!Number.isNaN(time)) {
        mark[key] = viewer.during(time, time)[key];
        if (mark.end_s < (mark.start_s ?? 0)) mark.start_s = mark.end_s = mark[key];
      }
      changed(mark.file);
    };
    const rows = [
      ["start_s", "From", "Start"],
      ["end_s", "To", "End"],
    ].map(([key, word, verb]) => {
      const input = element("input", {
        type: "number",
        name: key,
        min: 0,
        max: viewer.lastTime,
        step: "any",
      });
      input.onchange = () => set(key, input.valueAsNumber);
      this.times.push(input);
      const label = element("label", {}, element("span", {}, word), input, "s");
      return element(
        "p",
        { className: "actions" },
        label,
        button(`${verb} at this frame`, () => set(key, viewer.time)),
      );
    });
    this.span = element("span");
    return [element("div", { className: "span" }, this.span), ...rows];
  }

  placeControls(open) {
    const { viewer } = this;
    const labels = SIDES.map((name, n) => {
      const slider = element("input", {
        type: "range",
        min: n < 2 ? 0 : 2,
        max: viewer.size[n % 2],
      });
      slider.oninput = () => this.move();
      this.sliders.push(slider);
      return element("label", {}, name, slider);
    });
    const hint = "If the face moves, go to another frame and move the box there. It follows.";
    const note = viewer.frames ? element("p", { className: "note" }, hint) : "";
    const summary = element("summary", {}, "Place and size");
    return element(
      "details",
      { open },
      summary,
      element("div", { className: "sliders" }, ...labels),
      note,
    );
  }

  move() {
    const { mark, viewer } = this;
    const [x, y, width, height] = this.sliders.map((slider) => slider.valueAsNumber);
    const box = viewer.fitted([x - width / 2, y - height / 2, x + width / 2, y + height / 2]);
    if (viewer.frames) {
      const path = mark.path ?? [[mark.start_s ?? 0, ...mark.box]];
      const others = path.filter(([at]) => Math.abs(at - viewer.time) > SLACK_S);
      mark.path = [...others, [viewer.time, ...box]].sort(([one], [other]) => one - other);
      mark.start_s = Math.min(mark.start_s ?? 0, viewer.time);
      mark.end_s = Math.max(mark.end_s ?? viewer.lastTime, viewer.time);
    }
    mark.box = box;
    this.isMoving = true; // a box that the edge cuts would otherwise shrink at each step
    changed(mark.file);
    this.isMoving = false;
  }

  update() {
    const { mark, viewer } = this;
    this.legend.textContent = describeMark(mark, Boolean(viewer.frames));
    const times = [mark.start_s ?? 0, Math.min(mark.end_s ?? Infinity, viewer.lastTime)];
    this.times.forEach((input, n) => (input.value = times[n]));
    if (this.span) {
      const [from, to] = times.map((time) => (100 * time) / (viewer.lastTime || 1));
      this.span.style.cssText = `left: ${from}%; width: ${to - from}%`;
    }
    if (!this.sliders.length || this.isMoving) return;
    const [left, top, right, bottom] = boxAt(mark, viewer.time);
    const values = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top];
    this.sliders.forEach((slider, n) => (slider.value = values[n]));
  }
}

function describeMark(mark, isClip = mark.end_s !== undefined) {
  const place = mark.box ? `at ${corner(mark.box)}` : "in the whole file";
  const end = mark.end_s === undefined ? "the end" : seconds(mark.end_s);
  const times = isClip && mark.box ? `, from ${seconds(mark.start_s ?? 0)} to ${end}` : "";
  return `${WORDS[mark.action]}, ${place}${times}${mark.earlier ? " (an earlier mark)" : ""}`;
}
