// A titled part of the page, with the buttons that save it. A subclass has draw(), and rows(),
// which yields a header and then its data. It may have picture().

import {button, colour, element, FONT, INK, setText} from "./look.js";
import {saveCsv, savePng} from "./save.js";

export const PICTURE_SCALE = 2;

const EDGE = 12;
const LINE = 17;

export class Panel {
  #pager = null;
  #page = 0;

  constructor(parent, title, className = "") {
    this.section = element(parent, "section", className);
    const heading = element(this.section, "div", "heading");
    this.title = element(heading, "h2", "", title);
    this.note = element(heading, "span", "note");
    this.controls = element(heading, "span", "controls");
    this.#pager = Object.assign(button(heading, "pager", "", () => this.#page++), {hidden: true});
    const name = () => this.title.textContent;
    if (this.picture)
      button(heading, "png", "PNG", () => savePng(name(), this.picture())).title = "Save a picture";
    button(heading, "csv", "CSV", () => saveCsv(name(), this.rows())).title = "Save the data";
  }

  get isInView() {
    const box = this.section.getBoundingClientRect();
    return box.bottom >= 0 && box.top <= innerHeight;
  }

  setNote(text) {
    if (this.note.title !== text) Object.assign(this.note, {textContent: text, title: text});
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

  // A canvas with the title, the note and a legend, and a pen for the room below them.
  startPicture(width, height, legend = []) {
    const canvas = document.createElement("canvas");
    const pen = Object.assign(canvas.getContext("2d"), {font: FONT});
    let [x, y] = [0, 2 * LINE];
    const placed = legend.map(({name, ink}) => {
      const length = pen.measureText(name).width + 26;
      if (x && x + length > width) [x, y] = [0, y + LINE];
      x += length;
      return {name, ink, x: x - length, y};
    });
    const top = y + (legend.length ? LINE : 0);
    canvas.width = PICTURE_SCALE * (width + 2 * EDGE);
    canvas.height = PICTURE_SCALE * (top + height + 2 * EDGE);
    Object.assign(pen, {fillStyle: INK.card}).fillRect(0, 0, canvas.width, canvas.height);
    pen.scale(PICTURE_SCALE, PICTURE_SCALE);
    pen.translate(EDGE, EDGE);
    Object.assign(pen, {textBaseline: "top", fillStyle: INK.text, font: `600 ${FONT}`});
    pen.fillText(this.title.textContent, 0, 0, width);
    Object.assign(pen, {fillStyle: INK.quiet, font: FONT});
    pen.fillText(this.note.textContent, 0, LINE, width);
    for (const {name, ink, x, y} of placed) {
      Object.assign(pen, {fillStyle: colour(ink)}).fillRect(x, y + 1, 8, 8);
      Object.assign(pen, {fillStyle: INK.text}).fillText(name, x + 13, y);
    }
    pen.translate(0, top);
    return pen;
  }
}
