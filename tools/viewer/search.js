// Finds neurons by id, group or any cell of their table.

function markValues(found, column, test) {
  const wanted = Uint8Array.from(column.values, (value) => test(value.toLowerCase()));
  if (wanted.includes(1)) column.cells.forEach((value, neuron) => (found[neuron] |= wanted[value]));
}

function markGroups(found, network, test) {
  for (const {name, members} of network.grouping.groups)
    if (test(name.toLowerCase()))
      for (const neuron of members) found[neuron] = 1;
}

function markIds(found, network, test) {
  network.ids.forEach((id, neuron) => (found[neuron] |= test(id.toLowerCase())));
}

// Returns false unless the term is NAME=VALUE, with a name that the network has.
function markField(found, network, term) {
  const [, name, value] = /^(.+?)\s*=\s*(.*)$/.exec(term) ?? [];
  const test = (text) => text === value;
  const column = network.readyColumns.find((column) => column.name.toLowerCase() === name);
  if (column)
    markValues(found, column, test);
  else if (name === "group")
    markGroups(found, network, test);
  else if (name === "id")
    markIds(found, network, test);
  else
    return false;
  return true;
}

// A whole id means that neuron alone. Any other text may be a part of an id, a group or a cell.
function markTerm(found, network, term) {
  if (markField(found, network, term)) return;
  if (network.ids.some((id) => id.length === term.length && id.toLowerCase() === term))
    return markIds(found, network, (id) => id === term);
  const test = (text) => text.includes(term);
  markIds(found, network, test);
  markGroups(found, network, test);
  for (const column of network.readyColumns)
    if (!column.axes.length) markValues(found, column, test);
}

// Gives 1 for each neuron that matches one of the terms, which commas separate, and none of those
// that start with a minus; or null for no term.
export function search(network, query) {
  const terms = query.toLowerCase().split(",").map((term) => term.trim()).filter(Boolean);
  if (!terms.length) return null;
  const wanted = terms.filter((term) => !term.startsWith("-"));
  const found = new Uint8Array(network.size).fill(wanted.length ? 0 : 1);
  for (const term of wanted) markTerm(found, network, term);
  // A cell may have commas of its own.
  if (wanted.length > 1) markTerm(found, network, wanted.join(","));
  const unwanted = new Uint8Array(network.size);
  for (const term of terms)
    if (/^-./.test(term)) markTerm(unwanted, network, term.slice(1).trim());
  return found.map((match, neuron) => match & !unwanted[neuron]);
}
