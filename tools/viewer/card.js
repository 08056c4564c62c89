// A titled canvas, and the kind that has time along it. A subclass has paint(), and may have
// explain(x, y), which gives the text for the pointer.

import {colour, element, FONT, INK, roundValues, setText} from "./look.js";

export class Card {
  margins = {left: 0, right: 0, top: 0, bottom: 0};
  pointer = null;
  #image = null;
  #legend = [];
  #pager = null;
  #page = 0;

  constructor(parent, title, className = "") {
    this.section = element(parent, "section", className);
    const heading = element(this.section, "div", "heading");
    element(heading, "h2", "", title);
    this.note = element(heading, "span", "note");
    this.#pager = Object.assign(element(heading, "button", "pager"), {hidden: true});
    this.#pager.onclick = () => this.#page++;
    this.legend = element(this.section, "div", "legend");
    this.canvas = element(this.section, "canvas");
    this.canvas.setAttribute("aria-label", title);
    this.pen = this.canvas.getContext("2d");
    this.canvas.onpointermove = (event) => (this.pointer = event);
    this.canvas.onpointerleave = () => (this.pointer = null);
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
    const {canvas, pen, margins} = this;
    const box = canvas.getBoundingClientRect();
    this.width = Math.floor(box.width - margins.left - margins.right);
    this.height = Math.floor(box.height - margins.top - margins.bottom);
    if (box.bottom < 0 || box.top > innerHeight || this.width < 8 || this.height < 8) return;
    const scale = devicePixelRatio;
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

  fill(fillStyle, x, y, width, height) {
    Object.assign(this.pen, {fillStyle}).fillRect(x, y, width, height);
  }

  // Grid lines for values from `low` to `high`. Returns what gives a value's y.
  paintScale(low, high, label) {
    const margin = (high - low) * 0.06 || Math.abs(high) * 0.1 || 1;
    [low, high] = low <= high ? [low - margin, high + margin] : [0, 1];
    const y = (value) => (this.height * (high - value)) / (high - low);
    for (const value of roundValues(low, high, 3.5)) {
      this.fill(INK.grid, 0, Math.round(y(value)), this.width, 1);
      this.write(label(value), -6, y(value), "right");
    }
    return y;
  }

  // Where there are more than `most` items, a button turns to the next ones.
  pageOf(items, most) {
    if (this.#page * most >= items.length) this.#page = 0;
    const first = this.#page * most;
    const shown = items.slice(first, first + most);
    this.#pager.hidden = items.length <= most;
    setText(this.#pager, `${first + 1} to ${first + shown.length} of ${items.length} ›`);
    return shown;
  }

  // Each entry has a name, a number for its colour, and a value.
  showLegend(entries) {
    if (entries[0]?.number !== this.#legend[0]?.number) {
      this.legend.replaceChildren();
      this.#legend = entries.map(({name, number}) => {
        const entry = element(this.legend, "span");
        element(entry, "i").style.background = colour(number);
        entry.append(name);
        return {number, value: element(entry, "b")};
      });
    }
    entries.forEach(({value}, i) => setText(this.#legend[i].value, value));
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
