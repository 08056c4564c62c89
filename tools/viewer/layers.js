// Lays a graph out in layers, from left to right, with its wires passing between the boxes.

const SWEEPS = 12;
const WIRE_PIXELS = 7;

// A wire against the boxes' order closes a loop. It is laid out as if it ran the other way.
function assignLayers(boxes, links) {
  for (const box of boxes) Object.assign(box, {layer: 0, before: [], after: []});
  const later = new Map(boxes.map((box) => [box, []]));
  for (const {left, right} of links) later.get(left).push(right);
  for (const box of boxes)
    for (const next of later.get(box)) next.layer = Math.max(next.layer, box.layer + 1);
  // A box then moves up to its first reader, which shortens the wires.
  for (const box of [...boxes].reverse())
    if (later.get(box).length)
      box.layer = later.get(box).reduce((least, {layer}) => Math.min(least, layer), Infinity) - 1;
}

// A wire gets a point in each layer that it crosses. The wires of one box share those.
function route(links, layers) {
  const points = new Map();
  const join = (left, right) => {
    if (left.after.includes(right)) return;
    left.after.push(right);
    right.before.push(left);
  };
  for (const link of links) {
    const {left, right, loops} = link;
    if (!points.has(left)) points.set(left, []);
    const shared = loops ? [] : points.get(left);
    link.path = [left];
    for (let layer = left.layer + 1; layer < right.layer; layer++) {
      if (!shared[layer])
        layers[layer].push(shared[layer] = {layer, height: WIRE_PIXELS, before: [], after: []});
      link.path.push(shared[layer]);
    }
    link.path.push(right);
    link.path.slice(1).forEach((item, i) => join(link.path[i], item));
  }
}

// Puts each item as near to its `y` as the others allow. Those that would overlap move as a block.
function pack(layer) {
  layer.sort((a, b) => a.y - b.y);
  const blocks = [];
  for (const item of layer) {
    let block = {items: [item], top: item.y - item.height / 2, height: item.height};
    for (let last; (last = blocks.at(-1)) && last.top + last.height > block.top;) {
      blocks.pop();
      const items = [...last.items, ...block.items];
      const top = (last.top * last.items.length + (block.top - last.height) * block.items.length) /
          items.length;
      block = {items, top, height: last.height + block.height};
    }
    blocks.push(block);
  }
  for (let {items, top} of blocks) {
    for (const item of items) {
      item.y = top + item.height / 2;
      top += item.height;
    }
  }
}

// Each of the `boxes` has a `height`, and gets a `layer` and the `y` of its middle. A wire has
// `from` and `to`. A link has the `path` of a wire from left to right, and `loops` if that is
// backwards.
export function layOut(boxes, wires) {
  const places = new Map(boxes.map((box, i) => [box, i]));
  const links = wires.map(({from, to}) => {
    const loops = places.get(from) > places.get(to);
    return {left: loops ? to : from, right: loops ? from : to, loops};
  });
  assignLayers(boxes, links);
  const count = boxes.reduce((most, {layer}) => Math.max(most, layer + 1), 1);
  const layers = Array.from({length: count}, () => []);
  for (const box of boxes) layers[box.layer].push(box);
  route(links, layers);
  for (const layer of layers) {
    layer.forEach((item, i) => (item.y = i / 1000));
    pack(layer);
  }
  // Each item goes towards its neighbours, and a little towards the middle, which keeps it compact.
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of sweep % 2 ? [...layers].reverse() : layers) {
      for (const item of layer) {
        const side = sweep % 2 ? item.after : item.before;
        const near = sweep < SWEEPS / 2 && side.length ? side : [...item.before, ...item.after];
        item.y = (0.9 * near.reduce((sum, {y}) => sum + y, 0)) / (near.length || 1);
      }
      pack(layer);
    }
  }
  const items = layers.flat();
  const top = items.reduce((least, {y, height}) => Math.min(least, y - height / 2), 0);
  for (const item of items) item.y -= top;
  const height = items.reduce((most, {y, height}) => Math.max(most, y + height / 2), 0);
  return {links, layers: count, height};
}
