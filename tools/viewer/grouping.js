// A way to divide a network's neurons: by the model's groups, or by a column of its table.

import {GREY, roundValues} from "./look.js";

// A column of numbers with more values than this is divided into ranges.
const MOST_NUMBERS = 32;
const RANGES = 8;

// For as long as the page is open, a name keeps its colour, through edits and restarts.
const inks = new Map();

function inkFor(scope, name) {
  if (!inks.has(scope)) inks.set(scope, new Map());
  const known = inks.get(scope);
  if (!known.has(name)) known.set(name, known.size);
  return known.get(name);
}

// Neurons that are in the same groups are of one class. A group has a `name`, a `number` that gives
// its order, an `ink` and its `members`.
class Grouping {
  constructor(name, groups, classes, classOf) {
    Object.assign(this, {name, classes, classOf});
    this.groups = groups.filter((group) => group.members.length);
    this.groups.forEach((group, number) => (group.number = number));
  }

  // The smallest comes first.
  groupsOf(neuron) {
    return this.classes[this.classOf[neuron]];
  }
}

export function inkOfGroup(network, name) {
  return inkFor(network.name, name);
}

// These may overlap. One more has the neurons that are in none.
export function groupByModel(network, declared) {
  const classOf = new Uint32Array(network.size);
  const classes = [[]];
  const join = (group) => {
    const joined = new Map();
    for (const neuron of group.members) {
      const old = classOf[neuron];
      if (!joined.has(old)) joined.set(old, classes.push([...classes[old], group]) - 1);
      classOf[neuron] = joined.get(old);
    }
  };
  const groups = declared.map((group) => ({...group, ink: inkOfGroup(network, group.name)}));
  groups.forEach(join);
  const rest =
      groups.length ? {name: "others", ink: GREY, members: []} : {name: "all", ink: 0, members: []};
  classOf.forEach((number, neuron) => number || rest.members.push(neuron));
  join(rest);
  for (const those of classes) those.sort((a, b) => a.members.length - b.members.length);
  return new Grouping("group", [...groups, rest], classes, classOf);
}

// For each of a column's values, the name of its group, or "" for none.
function namesOfValues({values, numbers}) {
  if (!numbers) return values;
  const finite = numbers.filter(Number.isFinite).sort();
  const edges = finite.length > MOST_NUMBERS ? roundValues(finite[0], finite.at(-1), RANGES) : [];
  const write = (edge) => Number(edge.toPrecision(12));
  return values.map((value, i) => {
    if (!Number.isFinite(numbers[i])) return "";
    if (!edges.length) return value;
    const above = edges.findIndex((edge) => write(edge) > numbers[i]);
    if (above < 0) return `from ${write(edges.at(-1))}`;
    return above ? `${write(edges[above - 1])} to ${write(edges[above])}` :
                   `under ${write(edges[0])}`;
  });
}

export function groupByColumn(network, column) {
  const {ranks, cells} = column;
  const byName = new Map();
  const classes = namesOfValues(column).map((name, value) => {
    if (!byName.has(name)) byName.set(name, {name, rank: ranks[value], members: []});
    return [byName.get(name)];
  });
  cells.forEach((value, neuron) => classes[value][0].members.push(neuron));
  const groups = [...byName.values()].sort((a, b) => a.rank - b.rank);
  const scope = JSON.stringify([network.name, column.name]);
  for (const group of groups) group.ink = group.name ? inkFor(scope, group.name) : GREY;
  byName.get("").name = "(none)";
  return new Grouping(column.name, groups, classes, cells);
}
