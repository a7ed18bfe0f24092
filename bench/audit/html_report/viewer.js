// One photo or clip with its boxes, on which a person draws.

const NEW_MARK_SHARE = 0.2; // of the picture's shorter side
const NEW_MARK_S = 1; // to each side of the frame, until the person sets its times
const DRAG_PX = 6;

class Viewer {
  constructor(root) {
    Object.assign(this, JSON.parse(root.querySelector("script").textContent));
    this.root = root;
    this.items = [...root.parentElement.querySelectorAll(".faces > li")];
    this.frame = root.querySelector(".frame");
    this.layer = this.frame.appendChild(element("div", { className: "layer" }));
    this.time = 0;
    this.lastTime = this.frames?.at(-1)[0] ?? 0;
    this.listenToPointer();
    root.querySelector(".add").onclick = (event) => {
      if (event.detail < 2) this.markAround(this.size.map((side) => side / 2));
    };
    root.querySelector(".enlarge").onclick = ({ target }) => {
      target.ariaPressed = this.frame.parentElement.classList.toggle("enlarged");
    };
    if (this.frames) this.startPlayer();
    new ResizeObserver(([{ contentRect }]) => {
      this.width = contentRect.width; // asking at each drawing would lay the page out each time
      this.draw();
    }).observe(this.frame);
  }

  get marks() {
    return marks.filter((mark) => mark.file === this.file);
  }

  startPlayer() {
    this.slider = this.root.querySelector(".time");
    this.slider.oninput = () => this.showFrame(this.slider.valueAsNumber);
    const play = this.root.querySelector(".play");
    const step = (index) => {
      this.showFrame(index);
      if (index + 1 === this.frames.length) return this.pause();
      const wait = Math.min(this.frames[index + 1][0] - this.time, 0.3);
      this.timer = setTimeout(step, 1000 * wait, index + 1);
    };
    this.pause = () => {
      clearTimeout(this.timer);
      play.textContent = "Play";
    };
    play.onclick = () => {
      if (play.textContent === "Pause") return this.pause();
      play.textContent = "Pause";
      step((this.slider.valueAsNumber + 1) % this.frames.length);
    };
    this.goTo(this.items.length ? this.spots[0].time : 0);
  }

  showFrame(index) {
    [this.time, this.frame.firstChild.src] = this.frames[index];
    this.slider.value = index;
    this.slider.ariaValueText = this.root.querySelector("output").value = seconds(this.time);
    this.draw();
    this.onTime?.();
  }

  goTo(time) {
    if (!this.frames) return;
    this.pause();
    const index = this.frames.findIndex(([at]) => at >= time - SLACK_S);
    this.showFrame(index < 0 ? this.frames.length - 1 : index);
  }

  outline(box, className, onclick) {
    const [width, height] = this.size;
    const [left, top, right, bottom] = this.inside(box);
    const made = element("span", { className: `box ${className}`, onclick });
    made.style.cssText = `left: ${(100 * left) / width}%; top: ${(100 * top) / height}%;
      width: ${(100 * (right - left)) / width}%; height: ${(100 * (bottom - top)) / height}%`;
    return made;
  }

  inside(box) {
    return box.map((side, n) => clamp(side, 0, this.size[n % 2]));
  }

  draw() {
    if (!this.width) return;
    const { time } = this;
    const boxes = [];
    const numbered = [];
    const scale = this.width / this.size[0];
    this.spots.forEach((spot, number) => {
      if (!isWithin(time, ...spot.whole)) return;
      const box = boxAt(spot, time);
      const kind = isWithin(time, ...spot.found) ? spot.kind : "cover";
      const choose = () => this.onSpot(number);
      boxes.push([box, `${kind}${number === this.chosen ? " chosen" : ""}`, choose]);
      if (kind !== "cover") {
        const shown = this.inside(box).map((side) => side * scale);
        numbered.push({ text: `${number + 1}`, kind, box: shown, choose });
      }
    });
    for (const mark of this.marks) {
      if (!mark.box || !isWithin(time, mark.start_s, mark.end_s)) continue;
      const choose = () =>
        mark.spot === undefined ? this.onMark(mark.id) : this.onSpot(mark.spot);
      boxes.push([boxAt(mark, time), `mark ${mark.action}`, choose]);
    }
    boxes.sort(([one], [other]) => area(other) - area(one)); // so that a nested box can be tapped
    const size = this.size.map((side) => side * scale);
    this.layer.replaceChildren(
      ...boxes.map((each) => this.outline(...each)),
      ...drawNumbers(numbered, size, (n) => numbered[n].choose()),
    );
  }

  pointOf(event) {
    const { left, top, width } = this.frame.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top].map((at) => (at * this.size[0]) / width);
  }

  listenToPointer() {
    let start, dragged, band;
    this.frame.onpointerdown = (event) => {
      this.pause?.();
      dragged = undefined;
      start = event.pointerType === "touch" || event.button ? undefined : event; // a finger scrolls
    };
    this.frame.onpointermove = (event) => {
      if (!start || !event.buttons) return;
      const way = [event.clientX - start.clientX, event.clientY - start.clientY].map(Math.abs);
      if (!dragged && Math.min(...way) < DRAG_PX) return;
      this.frame.setPointerCapture(event.pointerId);
      const [[x, y], [toX, toY]] = [this.pointOf(start), this.pointOf(event)];
      dragged = [Math.min(x, toX), Math.min(y, toY), Math.max(x, toX), Math.max(y, toY)];
      band?.remove();
      band = this.layer.appendChild(this.outline(dragged, "mark add"));
    };
    this.frame.onpointerup = () => {
      start = undefined;
    };
    this.frame.onclick = (event) => {
      if (dragged) this.mark(dragged);
      else if (event.detail < 2 && event.target.matches("img"))
        this.markAround(this.pointOf(event));
    };
  }

  markAround([x, y]) {
    const half = (NEW_MARK_SHARE * Math.min(...this.size)) / 2;
    this.mark([x - half, y - half, x + half, y + half]);
  }

  // Whole pixels, and at least one of them.
  fitted(box) {
    const [left, top, right, bottom] = this.inside(box).map(Math.round);
    const [x, y] = [Math.min(left, this.size[0] - 1), Math.min(top, this.size[1] - 1)];
    return [x, y, Math.max(right, x + 1), Math.max(bottom, y + 1)];
  }

  // `margin` is added to each end.
  during(start, end, margin = 0) {
    if (!this.frames) return {};
    const within = (time) => Number(clamp(time, 0, this.lastTime).toFixed(3));
    return { start_s: within((start ?? 0) - margin), end_s: within((end ?? Infinity) + margin) };
  }

  mark(drawn) {
    const { file, time } = this;
    const box = this.fitted(drawn);
    const moving = this.frames && {
      path: [[time, ...box]],
      ...this.during(time, time, NEW_MARK_S),
    };
    removeMarks(file, (mark) => !mark.box); // it has a face after all
    this.onMark(addMark({ file, action: "add", box, ...moving }));
  }
}
