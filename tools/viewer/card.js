// A panel with a canvas, and the kind that has time along it. A subclass has paint(). It may have
// explain(x, y), which gives the text for the pointer, and click(x, y).

import {colour, element, FONT, INK, roundValues, setText, short} from "./look.js";
import {Panel, PICTURE_SCALE} from "./panel.js";

// A press that moves further is a drag.
const CLICK_PIXELS = 3;

export class Card extends Panel {
  margins = {left: 0, right: 0, top: 0, bottom: 0};
  pointer = null;
  #image = null;
  #legend = {key: "[]", entries: [], items: []};
  #isolated = null;

  constructor(parent, title, className = "") {
    super(parent, title, className);
    this.legend = element(this.section, "div", "legend");
    this.canvas = element(this.section, "canvas");
    this.canvas.setAttribute("aria-label", title);
    this.pen = this.canvas.getContext("2d");
    this.canvas.onpointermove = (event) => (this.pointer = event);
    this.canvas.onpointerleave = () => (this.pointer = null);
    let pressedAt = 0;
    this.canvas.onpointerdown = (event) => (pressedAt = event.clientX);
    this.canvas.onclick = (event) => {
      if (Math.abs(event.clientX - pressedAt) <= CLICK_PIXELS) this.click?.(...this.place(event));
    };
  }

  // Within the margins, as paint() and explain() count.
  place(event) {
    const {left, top} = this.canvas.getBoundingClientRect();
    return [event.clientX - left - this.margins.left, event.clientY - top - this.margins.top];
  }

  get tip() {
    const [x, y] = this.pointer ? this.place(this.pointer) : [-1, -1];
    return x >= 0 && y >= 0 && x < this.width && y < this.height ? this.explain?.(x, y) : null;
  }

  draw() {
    if (this.isInView) this.#render(devicePixelRatio);
  }

  get pictureLegend() {
    return this.isolate(this.#legend.entries);
  }

  picture() {
    this.#render(PICTURE_SCALE);
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    const pen = this.startPicture(width, height, this.pictureLegend);
    if (width && height) pen.drawImage(this.canvas, 0, 0, width, height);
    return pen.canvas;
  }

  #render(scale) {
    const {canvas, pen, margins} = this;
    const box = canvas.getBoundingClientRect();
    this.width = Math.floor(box.width - margins.left - margins.right);
    this.height = Math.floor(box.height - margins.top - margins.bottom);
    if (this.width < 8 || this.height < 8) return;
    const [width, height] = [Math.round(box.width * scale), Math.round(box.height * scale)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
    pen.resetTransform();
    pen.clearRect(0, 0, width, height);
    pen.setTransform(scale, 0, 0, scale, margins.left * scale, margins.top * scale);
    Object.assign(pen, {font: FONT, textBaseline: "middle", imageSmoothingEnabled: false});
    this.paint();
  }

  write(text, x, y, textAlign, fillStyle = INK.quiet) {
    Object.assign(this.pen, {textAlign, fillStyle}).fillText(text, x, y);
  }

  say(text) {
    this.write(text, this.width / 2, this.height / 2, "center");
  }

  // As much of a text as fits in a width.
  fit(text, width) {
    const share = width / this.pen.measureText(text).width;
    return share >= 1 ? text :
                        `${text.slice(0, Math.max(1, Math.floor(text.length * share) - 2))}…`;
  }

  fill(fillStyle, x, y, width, height) {
    Object.assign(this.pen, {fillStyle}).fillRect(x, y, width, height);
  }

  // Grid lines for values from `low` to `high`. Returns what gives a value's y.
  paintScale(low, high, label, marks = roundValues) {
    const margin = (high - low) * 0.06 || Math.abs(high) * 0.1 || 1;
    [low, high] = low <= high ? [low - margin, high + margin] : [0, 1];
    const y = (value) => (this.height * (high - value)) / (high - low);
    for (const value of marks(low, high, 3.5)) {
      this.fill(INK.grid, 0, Math.round(y(value)), this.width, 1);
      this.write(label(value), -6, y(value), "right");
    }
    return y;
  }

  // The same for logarithms. The lines are at powers of ten, where the range has two of those.
  paintDecades(low, high) {
    const marks = (from, to, count) => {
      const powers = roundValues(from, to, Math.min(count, to - from)).filter(Number.isInteger);
      if (powers.length > 1) return powers;
      return roundValues(10 ** from, 10 ** to, count).filter((value) => value > 0).map(Math.log10);
    };
    return this.paintScale(low, high, (power) => short(10 ** power), marks);
  }

  // Those of the legend's entries to draw: all, or the one that was clicked.
  isolate(entries) {
    const isolated = entries.filter(({name}) => name === this.#isolated);
    return isolated.length ? isolated : entries;
  }

  // Each entry has a name, an ink and a value.
  showLegend(entries) {
    const key = JSON.stringify(entries.map(({name, ink}) => [name, ink]));
    if (key !== this.#legend.key) {
      this.legend.replaceChildren();
      const items = entries.map(({name, ink}) => {
        const item = Object.assign(element(this.legend, "span"), {title: "Show it alone, or all"});
        item.onclick = () => (this.#isolated = this.#isolated === name ? null : name);
        element(item, "i").style.background = colour(ink);
        item.append(name);
        element(item, "b");
        return item;
      });
      this.#legend = {key, entries, items};
    }
    const drawn = this.isolate(entries);
    this.#legend.items.forEach((item, i) => {
      setText(item.lastChild, entries[i].value);
      item.classList.toggle("faint", !drawn.includes(entries[i]));
    });
  }

  // Stretches over `box` the pixels that `plot` sets in an array of words.
  showPixels(columns, rows, plot, box = [0, 0, this.width, this.height]) {
    if (this.#image?.data.width !== columns || this.#image.data.height !== rows) {
      const sheet = Object.assign(document.createElement("canvas"), {width: columns, height: rows});
      this.#image = {sheet, data: new ImageData(columns, rows)};
    }
    const {sheet, data} = this.#image;
    plot(new Uint32Array(data.data.buffer).fill(0));
    sheet.getContext("2d").putImageData(data, 0, 0);
    this.pen.drawImage(sheet, ...box);
  }
}

export class TimeCard extends Card {
  margins = {left: 46, right: 4, top: 6, bottom: 18};

  constructor(parent, title, className, timeline) {
    super(parent, title, className);
    this.timeline = timeline;
    this.canvas.addEventListener("pointermove", (event) => {
      if (event.buttons === 1) timeline.lookBack((event.movementX * timeline.span) / this.width);
    });
    // A pinch on a touchpad comes as Ctrl and the wheel.
    this.canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      timeline.zoom(event.deltaY > 0 ? 1.15 : 1 / 1.15, this.place(event)[0] / this.width);
    }, {passive: false});
  }

  x(tick) {
    return ((tick - this.timeline.start) * this.width) / this.timeline.span;
  }

  tickAt(x) {
    return Math.round(this.timeline.start + (x * this.timeline.span) / this.width);
  }

  // The time axis, and a marker for each event.
  paintTime() {
    const {start, end, model} = this.timeline;
    const period = model.periodSeconds;
    for (const seconds of roundValues(start * period, end * period, this.width / 100)) {
      const x = Math.round(this.x(seconds / period));
      if (seconds < 0 || x > this.width - 14) continue;
      this.fill(INK.grid, x, 0, 1, this.height);
      this.write(`${Number(seconds.toFixed(6))} s`, x, this.height + 11, "center");
    }
    for (const {tick, ok} of model.events) {
      if (tick < start || tick > end) continue;
      const x = Math.round(this.x(tick));
      this.fill(ok ? INK.good : INK.bad, x - 2, -5, 5, 5);
      for (let y = 2; y < this.height; y += 6) this.pen.fillRect(x, y, 1, 3);
    }
  }
}
