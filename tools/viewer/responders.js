// A table of the neurons that have fired most in the time in view, or of the groups.

import {Choice, colour, element, INK, setText, short, whole} from "./look.js";
import {Panel} from "./panel.js";

const MOST_ROWS = 50;
const PICTURE_ROW_PIXELS = 17;
const PICTURE_CELL_PIXELS = 220;

const compareBy = (value) => (a, b) => value(b) - value(a);

// A field has a `name`, gives an item's `value`, and compares two items by its `order`.
function neuronTable(selection) {
  const {network, counts} = selection;
  const byRate = selection.order("rate");
  const group = (neuron) => network.grouping.groupsOf(neuron)[0];
  const fields = [
    {name: "id", value: (neuron) => network.ids[neuron], order: selection.order("id")},
    {name: "rate_hz", value: (neuron) => selection.rate(neuron), order: byRate},
    {name: "spikes", value: (neuron) => counts[neuron], order: byRate}, {
      name: "group",
      value: (neuron) => group(neuron).name,
      order: (a, b) => group(a).number - group(b).number
    },
    ...network.readyColumns.map((column) => ({
                                  name: column.name,
                                  value: (neuron) => column.text(neuron),
                                  order: (a, b) => selection.order(column)(a, b)
                                }))
  ];
  const all = () => [...network.ids.keys()].filter((i) => !selection.found || selection.found[i]);
  return {fields, all, active: selection.active, ink: (neuron) => selection.inkOf(neuron)};
}

function groupTable(selection) {
  const count = (name, value) => ({name, value, order: compareBy(value)});
  const fields = [
    {
      name: selection.grouping.name,
      value: ({group}) => group.name,
      order: (a, b) => a.group.number - b.group.number
    },
    count("rate_hz", ({rate}) => rate), count("spikes", ({spikes}) => spikes),
    count("active", ({active}) => active.length), count("neurons", ({members}) => members.length)
  ];
  const active = selection.bands.filter(({spikes}) => spikes);
  return {fields, all: () => [...selection.bands], active, ink: ({group}) => group.ink};
}

const write = (value) => typeof value === "string" ? value :
    Number.isInteger(value)                        ? whole(value) :
                                                     short(value);

function resize(parent, count, tag) {
  while (parent.children.length > count) parent.lastChild.remove();
  while (parent.children.length < count) element(parent, tag);
  return [...parent.children];
}

export class Responders extends Panel {
  #make = neuronTable;
  #sort = {field: 1, sign: 1};
  #key = "";
  #items = [];

  constructor(parent, selection) {
    super(parent, `${selection.network.name}: top responders`, "medium wide responders");
    this.selection = selection;
    new Choice(this.controls, "of", "List", (make) => {
      [this.#make, this.#sort] = [make, {field: 1, sign: 1}];
    }).offer([["neurons", neuronTable], ["groups", groupTable]], neuronTable);
    const table = element(element(this.section, "div", "scroller"), "table");
    this.head = element(element(table, "thead"), "tr");
    this.body = element(table, "tbody");
    this.head.onclick = ({target: {cellIndex: field}}) => {
      if (field === undefined) return;
      this.#sort = {field, sign: field === this.#sort.field ? -this.#sort.sign : 1};
    };
    this.body.onclick = ({target}) => {
      const item = this.#items[target.closest("tr")?.sectionRowIndex];
      if (typeof item === "number") selection.chosen = item;
    };
  }

  draw() {
    const {selection} = this;
    const {field, sign} = this.#sort;
    const columns = selection.network.readyColumns.length;
    const key = [selection.stamp, selection.chosen, columns, this.#make.name, field, sign].join();
    if (!selection.stamp || key === this.#key || !this.isInView) return;
    this.#key = key;
    const table = this.#make(selection);
    // A search also lists its silent matches, where there is room.
    const silentToo = selection.found && table.active.length < MOST_ROWS;
    const top = (silentToo ? table.all() : [...table.active]).sort(table.fields[1].order);
    const {order} = table.fields[field];
    this.#items = top.slice(0, MOST_ROWS).sort((a, b) => sign * order(a, b));
    this.#show(table);
    const shown = Math.min(MOST_ROWS, table.active.length);
    this.setNote(
        shown ? `the top ${shown} of ${whole(table.active.length)} that fired; the CSV has all` :
                "none has fired in the time in view");
  }

  #show({fields, ink}) {
    resize(this.head, fields.length, "th").forEach((cell, i) => {
      setText(cell, fields[i].name);
      cell.className = i === this.#sort.field ? "sorted" : "";
    });
    resize(this.body, this.#items.length, "tr").forEach((row, i) => {
      const item = this.#items[i];
      const cells = resize(row, fields.length, "td");
      cells.forEach((cell, k) => setText(cell, write(fields[k].value(item))));
      cells[0].style.borderLeftColor = colour(ink(item));
      row.className = item === this.selection.chosen ? "chosen" : "";
    });
  }

  picture() {
    const rows = [this.head, ...this.body.children].map((row) => [...row.children]);
    const widths = rows[0].map((cell) => Math.min(PICTURE_CELL_PIXELS, cell.offsetWidth));
    const width = Math.max(PICTURE_CELL_PIXELS, widths.reduce((a, b) => a + b, 0));
    const pen = this.startPicture(width, rows.length * PICTURE_ROW_PIXELS);
    rows.forEach((cells, row) => {
      let x = 0;
      cells.forEach((cell, i) => {
        pen.fillStyle = cell.style.borderLeftColor || (row ? INK.text : INK.quiet);
        pen.fillText(cell.textContent, x, row * PICTURE_ROW_PIXELS + 4, widths[i] - 6);
        x += widths[i];
      });
    });
    return pen.canvas;
  }

  // All that match the search, silent or not, with the highest rate first.
  * rows() {
    if (!this.selection.stamp) return;
    const {fields, all} = this.#make(this.selection);
    yield fields.map(({name}) => name);
    for (const item of all().sort(fields[1].order)) yield fields.map(({value}) => value(item));
  }
}
