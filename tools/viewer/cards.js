// Which cards a model gets.

import {Anatomy} from "./anatomy.js";
import {Diagram} from "./diagram.js";
import {inkOfGroup} from "./grouping.js";
import {Guards} from "./guards.js";
import {Heat} from "./heat.js";
import {Latency} from "./latency.js";
import {Lines, MOST_LINES} from "./lines.js";
import {Neuron} from "./neuron.js";
import {Path} from "./path.js";
import {Raster} from "./raster.js";
import {Rates} from "./rates.js";
import {Responders} from "./responders.js";
import {Selection} from "./selection.js";
import {Toolbar} from "./toolbar.js";

// On a page. More would hide each other.
const MOST_BANDS = 3;
const MOST_PREDICTIONS = 4;
const LEAST_RATE_HZ = 0.01;

const OVERVIEWS = [Toolbar, Raster, Anatomy];
const DETAILS = [Responders, Neuron, Rates];

// A search and a chosen neuron outlast the edits that keep their network.
const selections = new WeakMap();

function selectionOf(timeline, topic) {
  const network = timeline.model.networks.get(topic.name);
  if (!selections.has(network)) selections.set(network, new Selection(network, timeline));
  return Object.assign(selections.get(network), {history: topic.history});
}

function linesOf({name, history, size, channels, columns, names}) {
  const known = columns ?? names;
  const nameOf = (i) => {
    if (!known) return size > 1 ? `${name}.${i}` : name;
    return size > known.length ? `${known[i % known.length]}@${Math.floor(i / known.length)}` :
                                 known[i];
  };
  return channels.map((i, channel) => ({name: nameOf(i), ink: channel, history, channel}));
}

// Returns the topic of the truth, if the lines can be paired with it. With several horizons, each
// stream has all of its channels for one horizon after another.
function addTruths(lines, topic, timeline) {
  const truth = timeline.model.topics.get(topic.target ?? topic.truth);
  const horizons = topic.horizons ?? [topic.horizon];
  if (truth?.size * horizons.length !== topic.size) return null;
  const width = topic.shape.at(-1) / horizons.length;
  const names = topic.columns ? [] : linesOf(truth);
  lines.forEach((line, i) => {
    const run = Math.floor(topic.channels[i] / width);
    const index = Math.floor(run / horizons.length) * width + (topic.channels[i] % width);
    const [channel, horizon] = [truth.channels.indexOf(index), horizons[run % horizons.length]];
    line.truth = {history: truth.history, channel, horizon};
    if (topic.horizons && names[channel])
      line.name = `${names[channel].name} +${timeline.duration(horizon)}`;
  });
  return truth;
}

function cardOfPrediction(parent, timeline, topic, lines, truth) {
  const spread = timeline.model.topics.get(topic.spread);
  const banded = spread?.size === topic.size;
  for (const line of banded ? lines : [])
    line.spread = {history: spread.history, channel: line.channel};
  const ahead = topic.horizon ? `, ${timeline.duration(topic.horizon)} later` : "";
  const notes = [`pale: its target, ${truth.name.replace(/\.y$/, "")}${ahead}`];
  const port = `${topic.source?.split(".")[0]}.spread`;
  if (!spread && timeline.model.nodeOf(topic.source)?.ports.includes(port))
    notes.push(`for its band, add ${port} to stream.topics`);
  if (lines.length < topic.size) notes.push(`${lines.length} of ${topic.size} values`);
  const most = banded ? MOST_BANDS : MOST_PREDICTIONS;
  return new Lines(
      parent, topic.name, timeline,
      {lines, most, note: notes.join("; "), className: "wide prediction"});
}

function cardOfValues(parent, timeline, topic) {
  const {model} = timeline;
  if (topic.path) return new Path(parent, timeline, topic);
  const lines = linesOf(topic);
  if (topic.family === "loss")
    return new Lines(
        parent, `${topic.name}: loss`, timeline, {lines: lines.slice(0, 2), logarithmic: true});
  const truth = addTruths(lines, topic, timeline);
  if (truth) return cardOfPrediction(parent, timeline, topic, lines, truth);
  const node = model.nodeOf(topic.source);
  const network = model.networks.get(node?.name);
  if (network && node.rates && topic.source === `${node.name}.rates`) {
    lines.forEach((line, i) => {
      line.ink = inkOfGroup(network, node.rates[topic.channels[i] % node.rates.length]);
    });
    return new Lines(
        parent, topic.name, timeline, {lines, logarithmic: true, floor: LEAST_RATE_HZ});
  }
  if (topic.size > MOST_LINES) return new Heat(parent, timeline, topic);
  return new Lines(parent, topic.name, timeline, {lines});
}

// The first screen has a network's spikes, or else the diagram, and then what the model learns.
export function makeCards(parent, timeline) {
  const {model} = timeline;
  const topics = [...model.topics.values()];
  const of = (family) => topics.filter((topic) => topic.family === family);
  const predicts = (topic) => topic.target ?? topic.truth;
  // A prediction's card has its truth and its spread.
  const companions =
      new Set(topics.filter(predicts).flatMap((topic) => [predicts(topic), topic.spread]));
  const others = [...of("tap"), ...of("input")].filter(
      ({family, name}) => !companions.has(`${family}.${name}`));
  const values = [...of("output"), ...of("loss"), ...others];
  const leads = (topic) => predicts(topic) || topic.path || topic.family === "loss";
  const [first, ...more] = of("spikes").map((topic) => selectionOf(timeline, topic));

  const cards = [];
  const addViews = (selection, kinds) =>
      cards.push(...kinds.map((Kind) => new Kind(parent, selection)));
  const addValues = (those) =>
      cards.push(...those.map((topic) => cardOfValues(parent, timeline, topic)));
  const addDiagram = () => model.schema.graph && cards.push(new Diagram(parent, timeline));
  const addGuards = () => cards.push(new Guards(parent, timeline));
  if (first) {
    addViews(first, OVERVIEWS);
    addValues(values.filter(leads));
    addViews(first, DETAILS);
    addGuards();
  } else {
    addDiagram();
    addGuards();
    addValues(values.filter(leads));
  }
  addValues(values.filter((topic) => !leads(topic)));
  for (const selection of more) addViews(selection, [...OVERVIEWS, ...DETAILS]);
  cards.push(new Latency(parent, model));
  if (first) addDiagram();
  return cards;
}
