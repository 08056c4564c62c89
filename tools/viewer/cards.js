// Which cards a model gets.

import {Activity} from "./activity.js";
import {Heat} from "./heat.js";
import {Latency} from "./latency.js";
import {Lines, MOST_LINES} from "./lines.js";
import {Path} from "./path.js";
import {Raster} from "./raster.js";

function cardOfValues(parent, timeline, topic) {
  const {name, history, size, channels} = topic;
  const columns = topic.columns ?? topic.names;
  if (topic.path) return new Path(parent, timeline, topic);
  if (topic.family === "loss") {
    const names = () => ["latest", "recent"];
    return new Lines(parent, `${name}: loss`, timeline, {history, names, logarithmic: true});
  }
  const labels = timeline.model.topics.get(topic.target);
  const target = labels?.size === size ? {history: labels.history, horizon: topic.horizon} : null;
  if (size > MOST_LINES && !target) return new Heat(parent, timeline, topic);
  const stream = (i) => (size > columns.length ? `@${Math.floor(i / columns.length)}` : "");
  const names = channels.map(
      (i) => columns ? columns[i % columns.length] + stream(i) :
          size > 1   ? `${name}.${i}` :
                       name);
  const part = channels.length < size ? `${channels.length} of ${size} values; ` : "";
  const note = target ? `${part}pale: its target, ${labels.name}` : "";
  return new Lines(parent, name, timeline, {history, target, note, names: () => names});
}

export function makeCards(parent, timeline) {
  const {model} = timeline;
  const topics = [...model.topics.values()];
  const of = (family) => topics.filter((topic) => topic.family === family);
  const targets = new Set(topics.map((topic) => model.topics.get(topic.target)));
  const cards = [];
  for (const topic of of ("spikes")) {
    const network = model.networks.get(topic.name);
    cards.push(
        new Raster(parent, timeline, topic, network),
        new Activity(parent, timeline, topic, network));
  }
  for (const [name, network] of model.networks) {
    const names = () => (network.ready ? network.groups.map((group) => group.name) : []);
    cards.push(
        new Lines(parent, `${name}: group rates, Hz`, timeline, {history: network.rates, names}));
  }
  const others = [...of("tap"), ...of("input")].filter((topic) => !targets.has(topic));
  for (const topic of [...of("output"), ...of("loss"), ...others])
    cards.push(cardOfValues(parent, timeline, topic));
  return [...cards, new Latency(parent, model)];
}
