// The controls that a network's cards share: search, grouping and order.

import {Choice, element, setText, toggle, whole} from "./look.js";

// A search of a large network takes a moment, so it waits for a pause in the typing.
const TYPING_MS = 150;

export class Toolbar {
  #columns = -1;

  constructor(parent, selection) {
    const {network, settings} = this.selection = selection;
    const bar = element(parent, "div", "toolbar");
    element(bar, "h2", "", network.name);
    const box = Object.assign(element(bar, "input", "search"), {
      type: "search",
      value: settings.query,
      placeholder: "Search: id, type, column=value, -unwanted",
      ariaLabel: `Search the neurons of ${network.name}`,
      spellcheck: false
    });
    let timer = 0;
    box.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => selection.set({query: box.value}), TYPING_MS);
    };
    this.group = new Choice(bar, "group", "Group by", (group) => selection.set({group}));
    this.sort = new Choice(bar, "sort", "Sort by", (sort) => selection.set({sort}));
    toggle(
        bar, "active-first", "Active first", settings.activeFirst,
        (activeFirst) => selection.set({activeFirst}));
    this.note = element(bar, "span", "note");
  }

  // It comes before its network's cards, and so brings the selection up to date for them.
  draw() {
    const {selection} = this;
    const {network, settings} = selection;
    selection.refresh();
    const columns = network.readyColumns.map((column) => [column.name, column]);
    if (columns.length !== this.#columns) {
      this.#columns = columns.length;
      this.group.offer([["the model's groups", null], ...columns], settings.group);
      this.sort.offer([["id", "id"], ["rate", "rate"], ...columns], settings.sort);
    }
    setText(this.note, selection.stamp ? this.#caption() : "");
  }

  #caption() {
    const {network, timeline, active, size, found, seconds} = this.selection;
    const time = timeline.duration(seconds / timeline.model.periodSeconds);
    const which = found ? "matching neurons" : "neurons";
    const parts = [`${whole(active.length)} of ${whole(size)} ${which} fired in ${time}`];
    if (this.#columns < network.columns.length) parts.push("loading the table's columns");
    if (network.columnsError)
      parts.push(`the table's columns are missing: ${network.columnsError}`);
    return parts.join("; ");
  }
}
