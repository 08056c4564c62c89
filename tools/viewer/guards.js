// A list of the model's troubles with their causes, the present ones first.

import {element, whole} from "./look.js";
import {Panel} from "./panel.js";

export class Guards extends Panel {
  #shown = null;

  constructor(parent, timeline) {
    super(parent, "guards and learning", "guards");
    this.timeline = timeline;
    this.list = element(this.section, "ul");
  }

  #add(level, title, cause, tally = "") {
    const item = element(this.list, "li", level);
    element(item, "b", "", title);
    element(item, "time", "", tally);
    element(item, "p", "", cause);
  }

  draw() {
    const {health, schema} = this.timeline.model;
    if (health.findings === this.#shown) return;
    const {findings, learning} = health;
    this.#shown = findings;
    this.list.replaceChildren();
    if (!health.known) {
      const cause = schema.graph ? "They come with the statistics, unless stream.stats is 0s." :
                                   "This model's engine is too old to send them.";
      return this.#add("past", "no counts of the guards yet", cause);
    }
    if (learning) this.#add(learning.level, learning.title, learning.cause);
    if (findings.every(({level}) => level === "past")) this.#add("good", "no guard is acting", "");
    for (const {level, title, cause, count, unit, tick} of findings) {
      const past = level === "past";
      const when = past && tick !== undefined ? `, last by ${this.timeline.moment(tick)}` : "";
      const units = count === 1 ? unit.slice(0, -1) : unit;
      this.#add(
          level, past ? `earlier: ${title}` : title, cause, `${whole(count)} ${units}${when}`);
    }
  }

  * rows() {
    const {findings, learning} = this.timeline.model.health;
    yield ["finding", "cause", "present", "count", "unit", "last_tick"];
    if (learning) yield [learning.title, learning.cause, 1, NaN, "", NaN];
    for (const {title, cause, level, count, unit, tick} of findings)
      yield [title, cause, Number(level !== "past"), count, unit, tick ?? NaN];
  }
}
