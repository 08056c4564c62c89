// What is known of the model, from its records so far.

import {Health} from "./health.js";
import {History} from "./history.js";
import {Network} from "./network.js";
import {JSON_TEXT, SPIKES} from "./wire.js";

const MOST_EVENTS = 200;

// Of a wider tensor, evenly spaced values are kept. A path and the preview are kept whole.
const MOST_CHANNELS = 256;

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// The input, port or tensor that a topic shows, such as `brain.rates`.
function sourceOf(family, name, graph) {
  if (family === "output") return graph?.outputs.find((output) => output.name === name)?.from;
  if (family === "input") return name;
  return family === "tap" ? graph?.nodes.find((node) => node.name === name)?.ports[0] ?? name :
                            null;
}

function newTopic(fullName, schema) {
  const description = schema.topics[fullName];
  const size = description.shape.reduce((a, b) => a * b, 1);
  const most = description.path || description.parts ? size : MOST_CHANNELS;
  const count = description.type === "spikes" ? 0 : Math.min(size, most);
  const channels = Array.from({length: count}, (_, i) => Math.floor((i * size) / count));
  const [family, ...rest] = fullName.split(".");
  const name = rest.join(".");
  const source = sourceOf(family, name, schema.graph);
  const [, node] = /^(.*)\.(v|voltages)$/.exec(source) ?? [];
  const voltagesOf = Object.hasOwn(schema.networks, node) ? node : null;
  // Any neuron may be chosen, also after a pause, so voltages are kept whole too.
  const whole = voltagesOf && count < size ? new History(description.every) : null;
  const history = new History(description.every);
  return {...description, family, name, source, size, channels, history, voltagesOf, whole};
}

export class Model extends EventTarget {
  schema = null;
  topics = new Map();
  networks = new Map();
  stats = null;
  health = new Health(this);
  events = [];
  spikes = 0;
  tick = 0;
  paused = false;  // the plots then keep what they have, and take no more
  #generation = null;
  #toldTick = 0;

  get periodSeconds() {
    return (this.schema?.period_ns ?? 1e6) / 1e9;
  }

  // The node that has a port or a tensor.
  nodeOf(source) {
    return this.schema.graph?.nodes.find(({name}) => name === source?.split(".")[0]);
  }

  trialsOf(network) {
    return this.topics.get(`spikes.${network}`).size / this.networks.get(network).size;
  }

  take(record) {
    if (record.kind === JSON_TEXT)
      this.#takeJson(record);
    else if (record.generation === this.#generation)
      this.#takeData(record);
  }

  #takeJson({topic, generation, tick, data}) {
    if (topic === "schema" || topic === "stats") {
      if (tick < this.#toldTick) this.#startAgain();
      this.#toldTick = tick;
      this.tick = Math.max(this.tick, tick);
    }
    if (topic === "schema") {
      this.#takeSchema(data);
      this.#generation = generation;
    } else if (topic === "stats") {
      this.stats = data;
      this.health.takeStats(tick, data);
    } else if (topic === "health" && generation === this.#generation) {
      this.health.take(tick, data);
    } else if (topic === "event") {
      this.events = [...this.events.slice(1 - MOST_EVENTS), {...data, tick}];
      this.dispatchEvent(new Event("event"));
    } else if (topic.startsWith("neurons.") && generation === this.#generation) {
      this.networks.get(topic.slice("neurons.".length))?.takePage(data);
    } else if (topic.startsWith("columns.") && generation === this.#generation) {
      this.networks.get(topic.slice("columns.".length))?.columns[data.column].takePage(data);
    }
  }

  #takeData({topic: name, kind, tick, data}) {
    const topic = this.topics.get(name);
    if (!topic || topic.family === "steps") return;
    if (tick <= topic.tick) this.#startAgain();
    topic.tick = tick;
    this.tick = Math.max(this.tick, tick);
    if (kind === SPIKES) this.spikes += data.length;
    if (this.paused) return;
    // Of a batch, the plots show the first trial.
    const network = kind === SPIKES ? this.networks.get(topic.name) : null;
    if (network && topic.size > network.size) data = data.filter((neuron) => neuron < network.size);
    const whole = kind === SPIKES || topic.size === topic.channels.length;
    topic.history.add(tick, whole ? data : Float32Array.from(topic.channels, (i) => data[i]));
    topic.whole?.add(tick, new Float32Array(data));
  }

  #startAgain() {
    this.tick = this.#toldTick = this.spikes = 0;
    this.events = [];
    this.health = new Health(this);
    for (const topic of this.topics.values()) {
      topic.tick = -1;
      if (this.paused) continue;
      topic.history.clear();
      topic.whole?.clear();
    }
    this.dispatchEvent(new Event("event"));
  }

  // What an edit leaves as it was keeps its history.
  #takeSchema(schema) {
    const old = this.schema;
    if (same({...schema, generation: 0}, {...old, generation: 0})) return;
    const alike = (...path) => {
      const [before, after] = [old, schema].map((s) => path.reduce((at, key) => at?.[key], s));
      return old?.period_ns === schema.period_ns && same(before, after);
    };
    const topics = new Map();
    const networks = new Map();
    for (const name of Object.keys(schema.topics)) {
      const fresh = newTopic(name, schema);
      const before = this.topics.get(name);
      const topic = alike("topics", name) && before.source === fresh.source ? before : fresh;
      topics.set(name, topic);
      if (topic.family !== "spikes") continue;
      const network = alike("networks", topic.name) ? this.networks.get(topic.name) : null;
      networks.set(topic.name, network ?? new Network(topic.name, schema.networks[topic.name]));
    }
    if (old && !alike("model")) this.#startAgain();
    Object.assign(this, {schema, topics, networks});
    this.dispatchEvent(new Event("schema"));
  }
}
