// The numbers of a picture's boxes: inside the picture, and clear of each other and of the faces.

const NUMBER_HEIGHT = 20;
const RINGS = 8;
const SVG = "http://www.w3.org/2000/svg";

function intersects(one, other) {
  return one[0] < other[2] && other[0] < one[2] && one[1] < other[3] && other[1] < one[3];
}

// The nearest first.
function* placesAround([left, top, right, bottom], width, size) {
  const [x, y] = [(left + right - width) / 2, (top + bottom - NUMBER_HEIGHT) / 2];
  for (let ring = 0; ring < RINGS; ring++) {
    const gap = 1 + ring * NUMBER_HEIGHT * 0.6;
    const [before, after] = [left - width - gap, right + gap];
    const [above, below] = [top - NUMBER_HEIGHT - gap, bottom + gap];
    const corners = [
      [x, above],
      [x, below],
      [before, y],
      [after, y],
    ];
    corners.push([before, above], [after, above], [before, below], [after, below]);
    for (const [across, down] of corners) {
      const at = [clamp(across, 0, size[0] - width), clamp(down, 0, size[1] - NUMBER_HEIGHT)];
      yield [...at, at[0] + width, at[1] + NUMBER_HEIGHT];
    }
  }
}

function anyFreePlace(width, size, isFree) {
  for (let y = 0; y + NUMBER_HEIGHT <= size[1]; y += NUMBER_HEIGHT / 2) {
    for (let x = 0; x + width <= size[0]; x += width / 2) {
      const place = [x, y, x + width, y + NUMBER_HEIGHT];
      if (isFree(place)) return place;
    }
  }
}

// `numbered` holds a text, a class and a box for each, in pixels of a picture of this size.
function drawNumbers(numbered, size, choose) {
  const lines = document.createElementNS(SVG, "svg");
  lines.setAttribute("viewBox", `0 0 ${size[0]} ${size[1]}`);
  const taken = [];
  const isFree = (place) => !taken.some((other) => intersects(place, other));
  const hidesNone = (place) => !numbered.some(({ box }) => intersects(place, box));
  const labels = numbered.map(({ text, kind, box }, n) => {
    const width = 8 + 9 * text.length;
    const places = [...placesAround(box, width, size)];
    const free = places.filter(isFree);
    const place = free.find(hidesNone) ?? free[0] ?? anyFreePlace(width, size, isFree) ?? places[0];
    taken.push(place);
    const [x, y] = [(place[0] + place[2]) / 2, (place[1] + place[3]) / 2];
    const line = lines.appendChild(document.createElementNS(SVG, "path"));
    line.setAttribute("d", `M${x} ${y}L${clamp(x, box[0], box[2])} ${clamp(y, box[1], box[3])}`);
    const label = element("b", { className: `number ${kind}`, onclick: () => choose(n) }, text);
    label.style.cssText = `left: ${(100 * place[0]) / size[0]}%; top: ${(100 * place[1]) / size[1]}%; width: ${width}px`;
    return label;
  });
  return [lines, ...labels];
}
