// Draws each CPU's record rate and gaps. Times are offsets into the window.

/**
 * @typedef {[from: number, to: number, lossy: boolean, contents: string]} Stretch
 * @typedef {{cpu: number, masked: boolean, counts: number[], stretches: Stretch[]}} Lane
 * @typedef {{start: string, span: number, wholeFrom: number, slice: number, nanoseconds: boolean, lanes: Lane[]}} Data
 */

const LEFT = 62;
const RIGHT = 10;
const TOP = 18;
const AXIS = 24;
const SHORTEST_VIEW = 10;
const LEAST_DRAG = 4;

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${id}`);
  return found;
}

/** @type {Data} */
const data = JSON.parse(element("timeline-data", HTMLScriptElement).text);
const canvas = element("timeline", HTMLCanvasElement);
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const laneHeight = data.lanes.length > 32 ? 16 : data.lanes.length > 8 ? 30 : data.lanes.length > 4 ? 46 : 72;
const bottom = TOP + data.lanes.length * laneHeight;
const gaps = data.lanes.flatMap((lane) => lane.stretches).sort((a, b) => a[0] - b[0]);
const totals = data.lanes.map((lane) => {
  let sum = 0;
  return [0, ...lane.counts.map((count) => (sum += count))];
});

let view = { from: 0, to: data.span };
let gapIndex = -1;
/** @type {{from: number, to: number} | null} */
let drag = null;

/** @returns {number} */
function plotWidth() {
  return Math.max(canvas.clientWidth - LEFT - RIGHT, 1);
}

/**
 * @param {number} time
 * @returns {number}
 */
function xOf(time) {
  return LEFT + ((time - view.from) / (view.to - view.from)) * plotWidth();
}

/**
 * @param {number} x
 * @returns {number}
 */
function timeAt(x) {
  return view.from + ((x - LEFT) / plotWidth()) * (view.to - view.from);
}

/**
 * As traces print it.
 * @param {number} offset
 * @param {number} decimals
 * @returns {string}
 */
function stamp(offset, decimals) {
  const time = BigInt(data.start) + BigInt(Math.round(offset));
  const digits = time < 0 ? "0" : time.toString();
  if (!data.nanoseconds) return digits;
  const padded = digits.padStart(10, "0");
  return padded.slice(0, -9) + (decimals ? "." : "") + padded.slice(-9).slice(0, decimals);
}

/**
 * @param {number} rate records for each unit of the clock
 * @returns {string}
 */
function ratePhrase(rate) {
  const format = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
  return data.nanoseconds ? `${format.format(rate * 1e9)} records/s` : `${format.format(rate)} records a tick`;
}

/**
 * The mean over the slices that a stretch touches.
 * @param {number} lane
 * @param {number} from
 * @param {number} to
 * @returns {number}
 */
function rateOf(lane, from, to) {
  const sums = totals[lane];
  const first = Math.min(Math.floor(from / data.slice), sums.length - 2);
  const end = Math.min(Math.max(Math.floor(to / data.slice), first + 1), sums.length - 1);
  return first < 0 ? 0 : (sums[end] - sums[first]) / ((end - first) * data.slice);
}

/**
 * @param {string} name
 * @returns {string}
 */
function colour(name) {
  return getComputedStyle(canvas).getPropertyValue(`--${name}`);
}

/**
 * Stripes for loss and dots for doubt, so that they differ without colour.
 * @param {boolean} lossy
 * @returns {CanvasPattern | string}
 */
function texture(lossy) {
  const tile = Object.assign(document.createElement("canvas"), { width: 7, height: 7 });
  const brush = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  brush.fillStyle = colour(lossy ? "bad" : "doubt");
  if (lossy) for (let i = 0; i < 7; i++) brush.fillRect(i, 6 - i, 1.4, 1.4);
  else brush.fillRect(2, 2, 2, 2);
  return pen.createPattern(tile, "repeat") || brush.fillStyle;
}

/** @returns {number} the decimals that tell its labels apart */
function drawAxis() {
  const rough = ((view.to - view.from) * 150) / plotWidth();
  const power = 10 ** Math.max(Math.floor(Math.log10(rough)), 0);
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) || 10);
  const decimals = Math.max(9 - Math.floor(Math.log10(step) + 1e-9), 0);
  const phase = Number(BigInt(data.start) % BigInt(step));

  pen.textAlign = "center";
  pen.fillStyle = colour("faint");
  for (let time = Math.ceil((view.from + phase) / step) * step - phase; time <= view.to; time += step) {
    const label = stamp(time, decimals);
    pen.fillRect(Math.round(xOf(time)), bottom - 2, 1, 6);
    pen.fillText(label, Math.min(xOf(time), canvas.clientWidth - pen.measureText(label).width / 2), bottom + 14);
  }
  return decimals;
}

/** @returns {number} the rate that fills a lane */
function drawLanes() {
  const width = plotWidth();
  const rates = data.lanes.map((_, lane) =>
    Array.from({ length: Math.ceil(width / 2) }, (_, i) => rateOf(lane, timeAt(LEFT + 2 * i), timeAt(LEFT + 2 * i + 2))),
  );
  const peak = Math.max(...rates.map((row) => Math.max(...row)));
  const [panel, ink, rateColour, bad, doubt] = ["panel", "ink", "rate", "bad", "doubt"].map(colour);
  const textures = [texture(false), texture(true)];
  const height = laneHeight - 4;

  pen.textAlign = "left";
  data.lanes.forEach((lane, index) => {
    const top = TOP + index * laneHeight;
    pen.fillStyle = panel;
    pen.fillRect(LEFT, top, width, height);
    pen.fillStyle = ink;
    pen.fillText(`CPU ${lane.cpu}`, 0, top + height / 2);
    if (lane.masked) pen.fillText("left out by the CPU mask", LEFT + 8, top + height / 2);
    pen.fillStyle = rateColour;
    rates[index].forEach((rate, i) => {
      const size = rate && Math.max((rate / peak) * height, 1.5);
      pen.fillRect(LEFT + 2 * i, top + height - size, 2, size);
    });
    for (const [from, to, lossy] of lane.stretches.filter((s) => s[1] > view.from && s[0] < view.to)) {
      const left = xOf(Math.max(from, view.from));
      const size = Math.max(xOf(Math.min(to, view.to)) - left, 3);
      pen.fillStyle = textures[Number(lossy)];
      pen.fillRect(left, top, size, height);
      pen.strokeStyle = lossy ? bad : doubt;
      pen.setLineDash(lossy ? [] : [3, 3]);
      pen.strokeRect(left + 0.5, top + 0.5, size - 1, height - 1);
    }
  });
  return peak;
}

/** @returns {void} */
function drawWholeFrom() {
  if (data.wholeFrom <= view.from || data.wholeFrom >= view.to) return;
  const x = xOf(data.wholeFrom);
  pen.fillStyle = colour("ink");
  pen.fillRect(x, 0, 1.5, bottom);
  pen.textAlign = x > canvas.clientWidth - 190 ? "right" : "left";
  pen.fillText("every CPU whole from here", x + (pen.textAlign === "left" ? 6 : -6), TOP / 2 - 1);
}

/** @returns {void} */
function draw() {
  canvas.style.height = `${bottom + AXIS}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = (bottom + AXIS) * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";

  const peak = drawLanes();
  const decimals = Math.max(drawAxis(), 6);
  drawWholeFrom();
  if (drag) {
    pen.globalAlpha = 0.2;
    pen.fillStyle = colour("ink");
    pen.fillRect(drag.from, TOP, drag.to - drag.from, bottom - TOP);
  }
  element("shown", HTMLOutputElement).value =
    `Showing ${stamp(view.from, decimals)} to ${stamp(view.to, decimals)}.` +
    (peak ? ` A full lane is ${ratePhrase(peak)}.` : "");
}

/**
 * @param {number} from
 * @param {number} to
 * @returns {void}
 */
function show(from, to) {
  const size = Math.min(Math.max(Math.round(to - from), SHORTEST_VIEW), data.span);
  const start = Math.min(Math.max(Math.round(from), 0), data.span - size);
  view = { from: start, to: start + size };
  draw();
}

/**
 * @param {number} factor
 * @param {number} [centre]
 * @returns {void}
 */
function zoom(factor, centre = (view.from + view.to) / 2) {
  show(centre - (centre - view.from) * factor, centre + (view.to - centre) * factor);
}

/**
 * @param {number} share of the view
 * @returns {void}
 */
function pan(share) {
  const distance = (view.to - view.from) * share;
  show(view.from + distance, view.to + distance);
}

/** @returns {void} */
function showNextGap() {
  gapIndex = (gapIndex + 1) % gaps.length;
  const [from, to] = gaps[gapIndex];
  const margin = Math.max(to - from, 4 * data.slice);
  show(from - margin, to + margin);
}

/**
 * @param {PointerEvent} event
 * @returns {string}
 */
function describe(event) {
  const index = Math.floor((event.offsetY - TOP) / laneHeight);
  const lane = data.lanes[index];
  const [before, time, after] = [-2, 0, 2].map((dx) => timeAt(event.offsetX + dx));
  if (!lane || time < view.from || time > view.to) return "";

  const parts = [`CPU ${lane.cpu} at ${stamp(time, 6)}`];
  const stretch = lane.stretches.find(([from, to]) => from <= after && to >= before);
  if (lane.counts.length) parts.push(ratePhrase(rateOf(index, time, after)));
  if (stretch) {
    const span = `from ${stamp(stretch[0], 6)} to ${stamp(stretch[1], 6)}`;
    parts.push(stretch[2] ? `lossy ${span}: ${stretch[3]}` : `unqualified ${span}`);
  }
  return parts.join("; ");
}

/** @type {Record<string, () => void>} */
const actions = {
  "zoom-in": () => zoom(0.5),
  "zoom-out": () => zoom(2),
  "zoom-all": () => show(0, data.span),
  "next-gap": showNextGap,
};
/** @type {Record<string, () => void>} */
const keys = {
  "+": actions["zoom-in"],
  "=": actions["zoom-in"],
  "-": actions["zoom-out"],
  0: actions["zoom-all"],
  ArrowLeft: () => pan(-0.25),
  ArrowRight: () => pan(0.25),
};

for (const [id, action] of Object.entries(actions)) element(id, HTMLButtonElement).addEventListener("click", action);
element("next-gap", HTMLButtonElement).disabled = !gaps.length;
addEventListener("keydown", (event) => {
  if (!event.ctrlKey && !event.metaKey && !event.altKey && event.key in keys) keys[event.key]();
});
canvas.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoom(event.deltaY < 0 ? 0.8 : 1.25, timeAt(event.offsetX));
});
canvas.addEventListener("pointerdown", (event) => {
  drag = { from: event.offsetX, to: event.offsetX };
  if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  element("pointed", HTMLOutputElement).value = describe(event);
  if (!drag) return;
  drag.to = event.offsetX;
  draw();
});
canvas.addEventListener("pointerup", () => {
  const ends = drag ? [drag.from, drag.to] : [0, 0];
  drag = null;
  if (Math.abs(ends[0] - ends[1]) < LEAST_DRAG) draw();
  else show(timeAt(Math.min(...ends)), timeAt(Math.max(...ends)));
});
canvas.addEventListener("pointercancel", () => {
  drag = null;
  draw();
});
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
draw();
