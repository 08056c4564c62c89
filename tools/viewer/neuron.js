// The chosen neuron: its row of the table, its spikes, and its voltage if the model sends that.

import {Lines} from "./lines.js";
import {element, INK, setText, short, whole} from "./look.js";
import {exact} from "./save.js";

// The advice keeps all of a network's voltages below this.
const BEARABLE_BYTES_A_SECOND = 12e6;
const VOLTAGE_BYTES = 8;

function includes(ascending, wanted) {
  let [low, high] = [0, ascending.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ascending[middle] < wanted)
      low = middle + 1;
    else
      high = middle;
  }
  return ascending[low] === wanted;
}

// The topic that has a neuron's voltage most often, with the neuron's channel there.
function findVoltage(model, network, neuron) {
  const sources = [...model.topics.values()].flatMap((topic) => {
    if (topic.voltagesOf !== network.name) return [];
    const all = topic.source === `${network.name}.v`;
    const channel = all ? neuron : topic.names?.indexOf(network.ids[neuron]) ?? -1;
    return channel < 0 ? [] : [{topic, channel}];
  });
  return sources.sort((a, b) => a.topic.every - b.topic.every)[0];
}

function advice(model, {name, size, ids}, neuron) {
  const least = (VOLTAGE_BYTES * size * model.trialsOf(name)) / BEARABLE_BYTES_A_SECOND;
  const ticks = Math.ceil(least / model.periodSeconds);
  const power = 10 ** Math.floor(Math.log10(ticks));
  const every = power * [1, 2, 5, 10].find((factor) => factor * power >= ticks);
  const often = every > 1 ? `every ${every} ticks` : "at every tick";
  const lines = ["The model does not send this neuron's voltage."];
  if (model.nodeOf(name)?.op === "lif_exp")
    lines.push(
        `For a few neurons at every tick, add to the node ${name}:`,
        `  voltages: {ids: [${JSON.stringify(ids[neuron])}]}`,
        "and to the model:", `  stream: {topics: {${name}.voltages: 1ticks}}`);
  lines.push(
      `For all ${whole(size)} neurons ${often}, which slows each act, run:`,
      `  neurotick ctl set stream.topics.${name}.v=${every}ticks`);
  return lines.join("\n");
}

export class Neuron extends Lines {
  #factsKey = "";

  constructor(parent, selection) {
    super(parent, "", selection.timeline, {className: "medium neuron"});
    this.selection = selection;
    this.facts = element(this.section, "p", "facts");
    this.advice = element(this.section, "pre", "advice");
    this.legend.before(this.facts, this.advice);
  }

  get #voltage() {
    const {network, chosen} = this.selection;
    return chosen === null ? null : findVoltage(this.timeline.model, network, chosen);
  }

  draw() {
    const {network, chosen} = this.selection;
    const none = chosen === null;
    setText(this.title, none ? `${network.name}: neuron` : `neuron ${network.ids[chosen]}`);
    const key = `${chosen} ${network.readyColumns.length}`;
    if (key !== this.#factsKey) {
      this.#factsKey = key;
      this.facts.replaceChildren();
      for (const [name, text] of none ? [] : network.factsOf(chosen))
        element(element(this.facts, "span", "", `${name} `), "b", "", text);
      setText(this.advice, none ? "" : advice(this.timeline.model, network, chosen));
    }
    this.advice.hidden = none || Boolean(this.#voltage);
    super.draw();
  }

  linesInView() {
    const {topic, channel} = this.#voltage ?? {};
    if (!topic) return [];
    // A `lif_exp` keeps its tensor relative to `rest`, which its port adds back.
    const kept =
        topic.source.endsWith(".v") && this.timeline.model.nodeOf(topic.source)?.op === "lif_exp";
    const quantity = kept ? "voltage above rest" : "voltage";
    const name = `${quantity}, every ${this.timeline.duration(topic.every)}`;
    const ink = this.selection.inkOf(this.selection.chosen);
    return [{name, quantity, ink, history: topic.whole ?? topic.history, channel}];
  }

  #spikeTicks() {
    const {history, chosen} = this.selection;
    const records = history.between(this.timeline.start + 1, this.timeline.end);
    return records.filter(({data}) => includes(data, chosen)).map(({tick}) => tick);
  }

  paint() {
    if (this.selection.chosen === null)
      return this.say("Click a neuron in the raster, the map or the table.");
    if (this.#voltage) {
      super.paint();
    } else {
      this.showLegend([]);
      this.paintTime();
    }
    for (const tick of this.#spikeTicks()) this.fill(INK.text, this.x(tick), -4, 1, 8);
    this.setNote(`${short(this.selection.rate(this.selection.chosen))} Hz`);
  }

  * rows() {
    const {network, chosen} = this.selection;
    const [line] = this.linesInView();
    yield ["tick", "time_s", "id", line?.quantity.replaceAll(" ", "_") ?? "voltage", "spike"];
    if (chosen === null) return;
    const {start, end} = this.timeline;
    const voltages = new Map(
        line?.history.between(start + 1, end).map(({tick,
                                                    data}) => [tick, exact(data, line.channel)]));
    const spikes = new Set(this.#spikeTicks());
    for (const tick of [...new Set([...voltages.keys(), ...spikes])].sort((a, b) => a - b))
      yield [
        tick, this.timeline.seconds(tick), network.ids[chosen], voltages.get(tick) ?? NaN,
        Number(spikes.has(tick))
      ];
  }
}
