// Turns the guards' counts into findings: what is wrong, where, why, and whether it still is.

import {whole} from "./look.js";

// A count that has risen within this time is a present trouble.
const RECENT_SECONDS = 1;

// A learner that has had no label for so long is said to have none.
const UNLABELLED_SECONDS = 2;

// `brief` is for the diagram.
const TROUBLES = {
  input: [
    {
      count: "stale_ticks",
      level: "bad",
      brief: "stale",
      words: "is stale",
      cause: "Nothing writes it, so the model sees its last value."
    },
    {
      count: "awaited_ticks",
      level: "warn",
      brief: "unwritten",
      words: "has not been written yet",
      cause: "Learning waits for its first value."
    },
    {
      count: "refused_values",
      level: "bad",
      brief: "bad values",
      words: "is not finite, or far out of range",
      cause: "Those values are replaced."
    },
    {
      count: "saturated_values",
      level: "warn",
      brief: "clipped",
      words: "is beyond its min or max",
      cause: "Those values are clipped."
    },
  ],
  output: [
    {
      count: "replaced_values",
      level: "bad",
      brief: "not finite",
      words: "is not finite",
      cause: "Its fallback is sent instead, or with none its last value or 0."
    },
    {
      count: "unsure_values",
      level: "warn",
      brief: "unsure",
      words: "leans on its fallback",
      cause: "Its spread is over half of max_spread."
    },
    {
      count: "clipped_values",
      level: "warn",
      brief: "at its limit",
      words: "is held at its min or max",
      cause: "The model asks for more."
    },
    {
      count: "slowed_values",
      level: "warn",
      brief: "at max_rate",
      words: "is held to its max_rate",
      cause: "The model asks for a quicker change."
    },
  ],
  learning: [
    {
      count: "rollbacks",
      level: "bad",
      brief: "rolled back",
      words: "diverged",
      cause: "It went back to its last good parameters, and rests a while."
    },
    {
      count: "skipped_gradients",
      level: "bad",
      brief: "skipped",
      words: "skipped a step",
      cause: "The gradient was not finite, or would diverge."
    },
    {
      count: "dropped_labels",
      level: "warn",
      brief: "dropped",
      words: "dropped labels",
      cause: "They named no class, or could not be used."
    },
  ]
};

const PAUSES = [
  ["unlearned_after_skips", "the loop skipped periods, so labels are for another time"],
  ["unlearned_after_edits", "an edit emptied its histories, which are filling again"],
  ["unlearned_after_guards", "an output's guard changed a planner's action"],
];

const countsOf = (record, kind, name) =>
    kind === "learning" ? record?.learning : record?.[`${kind}s`][name];

export class Health {
  // Each has `kind`, `name`, `level` (bad, warn or past), `brief`, `title`, `cause`, `count` and
  // `unit`, and the `tick` by which it last happened, if that is known.
  findings = [];
  learning = null;  // `level` (bad, warn or good), `title` and `cause`; null if nothing learns
  known = false;
  #records = [];
  #lastTicks = new Map();
  #labels = new Map();

  constructor(model) {
    this.model = model;
  }

  // The gravest that holds now, or undefined.
  get worst() {
    const present = [...this.findings, this.learning ?? {}];
    return present.find(({level}) => level === "bad") ??
        present.find(({level}) => level === "warn");
  }

  presentAt(kind, name) {
    return this.findings.filter(
        (found) => found.kind === kind && found.name === name && found.level !== "past");
  }

  takeStats(tick, {loss}) {
    this.#labels = new Map(Object.entries(loss ?? {}).map(([name, {ticks}]) => {
      const old = this.#labels.get(name);
      return [name, {ticks, since: old?.ticks === ticks ? old.since : tick, tick}];
    }));
  }

  take(tick, counts) {
    const {schema, periodSeconds} = this.model;
    if (!schema?.graph) return;
    const records = this.#records;
    records.push({...counts, tick});
    while (records.length > 2 && (tick - records[1].tick) * periodSeconds >= RECENT_SECONDS)
      records.shift();
    const subjects = [
      ...schema.graph.inputs.map((port) => ["input", port]),
      ...schema.graph.outputs.map((port) => ["output", port]), ["learning", {name: ""}]
    ];
    const order = ["bad", "warn", "past"];
    this.findings = subjects.flatMap(([kind, port]) => this.#examine(kind, port))
                        .sort((a, b) => order.indexOf(a.level) - order.indexOf(b.level));
    this.learning = schema.graph.learns ? this.#judgeLearning() : null;
    this.known = true;
  }

  // Since the record at `from` among those that are kept.
  #rise(kind, name, count, from = 0) {
    const [before, after] = [from, -1].map((at) => countsOf(this.#records.at(at), kind, name));
    return after?.[count] - before?.[count];
  }

  #examine(kind, {name, names, size}) {
    const latest = this.#records.at(-1);
    const counts = countsOf(latest, kind, name) ?? {};
    const troubles = TROUBLES[kind].filter(({count}) => counts[count]);
    return troubles.map(({count, level, brief, words, cause}) => {
      const key = `${kind} ${name} ${count}`;
      if (this.#rise(kind, name, count, -2) > 0) this.#lastTicks.set(key, latest.tick);
      const channel = size > 1 ? counts[count.replace(/_[a-z]+$/, "_channel")] : undefined;
      const where = channel === undefined ? "" : ` Last in channel ${names?.[channel] ?? channel}.`;
      const present = this.#rise(kind, name, count) > 0;
      return {
        kind,
        name,
        level: present ? level : "past",
        brief,
        title: [kind, name, words].filter(Boolean).join(" "),
        cause: cause + where,
        count: counts[count],
        unit: count.split("_").at(-1),
        tick: this.#lastTicks.get(key)
      };
    });
  }

  #causesOfPause() {
    const causes = Object.keys(this.#records.at(-1).inputs).flatMap((name) => {
      if (!(this.#rise("input", name, "unlearned_ticks") > 0)) return [];
      const present = this.presentAt("input", name).map(({title}) => title);
      return present.length ? present :
                              [`input ${name} had a bad value, which the model still holds`];
    });
    for (const [count, cause] of PAUSES)
      if (this.#rise("learning", "", count) > 0) causes.push(cause);
    return causes.join(", and ");
  }

  #judgeLearning() {
    const {periodSeconds} = this.model;
    const records = this.#records;
    const state = (level, title, cause = "") =>
        ({level, title, cause, brief: title.replace(/^learning (is |has )?/, "")});
    if (!records.at(-1).learning.on)
      return state("warn", "learning is off", "The host, or neurotick ctl freeze, has frozen it.");
    const share = (from) => this.#rise("learning", "", "unlearned_ticks", from) /
        (records.at(-1).tick - records.at(from)?.tick);
    if (share(0) > 0) {
      const cause = `The cause: ${this.#causesOfPause()}.`;
      if (share(-2) >= 1) return state("bad", "learning has stopped", cause);
      return state("warn", `learning skips ${Math.ceil(100 * share(0))} % of ticks`, cause);
    }
    const starved = [...this.#labels].filter(
        ([, {since, tick}]) => (tick - since) * periodSeconds >= UNLABELLED_SECONDS);
    if (starved.length) {
      const causes = starved.map(
          ([name, {since, tick}]) => `${name} has had no label for ${
              whole(Math.floor((tick - since) * periodSeconds))} s`);
      return state("warn", "learning has no labels", `The cause: ${causes.join(", and ")}.`);
    }
    if (this.#rise("learning", "", "resting_updates") > 0)
      return state("good", "learning rests", "The labels stand still, and are fitted.");
    return state("good", "learning is on");
  }
}
