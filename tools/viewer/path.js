// What a planner expects: each channel of the state over the steps ahead.

import {Card} from "./card.js";
import {MOST_LINES} from "./lines.js";
import {colour, roundValues, setText, short} from "./look.js";

export class Path extends Card {
  margins = {left: 46, right: 4, top: 6, bottom: 18};

  constructor(parent, timeline, topic) {
    super(parent, topic.name, "lines path");
    this.timeline = timeline;
    this.topic = topic;
  }

  paint() {
    const {history, size, path} = this.topic;
    const data = history.at(this.timeline.end)?.data ?? [];
    const steps = size / path.channels;
    const all = Array.from(
        {length: path.channels},
        (_, number) => ({name: path.names?.[number] ?? `${number}`, number}));
    const lines = this.pageOf(all, MOST_LINES).map((line) => {
      const values = Array.from({length: steps}, (_, i) => data[i * path.channels + line.number]);
      return {...line, values, value: short(values.at(-1))};
    });
    const finite = lines.flatMap(({values}) => values.filter(Number.isFinite));
    const y = this.paintScale(Math.min(...finite), Math.max(...finite), short);
    const ahead = steps * path.step * this.timeline.model.periodSeconds;
    for (const seconds of roundValues(0, ahead * 0.95, this.width / 100))
      this.write(`+${short(seconds)} s`, this.width * seconds / ahead, this.height + 11, "center");
    for (const {values, number} of lines) {
      const pen = Object.assign(this.pen, {strokeStyle: colour(number), lineWidth: 2});
      pen.beginPath();
      values.forEach((value, i) => pen.lineTo((this.width * (i + 1)) / steps, y(value)));
      pen.stroke();
    }
    this.showLegend(lines);
    setText(this.note, `the plan for ${steps} steps, and where it ends`);
  }
}
