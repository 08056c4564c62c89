// Turns messages into records, as docs/wire-format.md has them. A message may be anything at all.

const VERSION = 1;
const HEADER_BYTES = 24;
const PART_BYTES = 28;
const MOST_TOPIC_BYTES = 255;
const MOST_MESSAGE_BYTES = 2 ** 20 - 1;
const MOST_RECORD_BYTES = 2 ** 28;
const TYPES = [Float32Array, Float64Array, Uint32Array, BigInt64Array];
const text = new TextDecoder();

export const SPIKES = 1;
export const JSON_TEXT = 2;

function need(condition) {
  if (!condition) throw new RangeError("not a message");
}

function readSpikes(bytes) {
  const neurons = new Uint32Array(bytes.length);
  let count = 0;
  let neuron = 0;
  let scale = 1;
  for (let i = 0; i < bytes.length; i++) {
    neuron += (bytes[i] & 127) * scale;
    if (bytes[i] & 128) {
      scale *= 128;
    } else {
      neurons[count++] = neuron++;
      scale = 1;
    }
  }
  need(scale === 1 && neuron <= 2 ** 32);
  return neurons.subarray(0, count);
}

function readData(kind, type, bytes) {
  if (kind === SPIKES) return readSpikes(bytes);
  if (kind === JSON_TEXT) return JSON.parse(text.decode(bytes));
  const values = new TYPES[type](bytes.slice().buffer);
  return values instanceof BigInt64Array ? Float64Array.from(values, Number) : values;
}

// A DataView throws when it is read past its end.
function readMessage(buffer) {
  const bytes = new Uint8Array(buffer);
  const view = new DataView(buffer);
  const u32 = (at) => view.getUint32(at, true);
  const u64 = (at) => Number(view.getBigUint64(at, true));
  const head = bytes.indexOf(0) + 1;
  need(head > 1 && head <= MOST_TOPIC_BYTES + 1 && bytes.length <= MOST_MESSAGE_BYTES);
  const [kind, type] = bytes.subarray(head + 2);
  need(view.getUint16(head, true) === VERSION && kind <= JSON_TEXT && type < TYPES.length);
  const parts = [];
  let at = head + HEADER_BYTES;
  do {
    const [total, offset, length] = [u32(at + 16), u32(at + 20), u32(at + 24)];
    const end = at + PART_BYTES + length;
    need(end <= bytes.length && offset + length <= total && total <= MOST_RECORD_BYTES);
    parts.push({tick: u64(at), total, offset, bytes: bytes.subarray(at + PART_BYTES, end)});
    at = end;
  } while (at < bytes.length);
  const topic = text.decode(bytes.subarray(0, head - 1));
  const [generation, sequence, dropped] = [u32(head + 4), u64(head + 8), u64(head + 16)];
  return {topic, kind, type, generation, sequence, dropped, parts};
}

export class Decoder {
  lost = 0;
  rejected = 0;
  dropped = 0;
  #sequences = new Map();
  #partial = null;

  // Returns the records that this message completes.
  decode(buffer) {
    try {
      const {topic, kind, type, generation, sequence, dropped, parts} = readMessage(buffer);
      this.lost += Math.max(0, sequence - (this.#sequences.get(topic) ?? sequence) - 1);
      this.#sequences.set(topic, sequence);
      this.dropped = dropped;
      return parts.flatMap((part) => {
        const whole = this.#join(topic, part);
        if (!whole) return [];
        return [{topic, kind, generation, tick: part.tick, data: readData(kind, type, whole)}];
      });
    } catch {
      this.rejected++;
      return [];
    }
  }

  #join(topic, {tick, total, offset, bytes}) {
    if (bytes.length === total) return bytes;
    const key = `${topic} ${tick} ${total}`;
    if (offset === 0) this.#partial = {key, whole: new Uint8Array(total), filled: 0};
    const partial = this.#partial;
    if (partial?.key !== key || partial.filled !== offset) return null;
    partial.whole.set(bytes, offset);
    partial.filled += bytes.length;
    return partial.filled === total ? partial.whole : null;
  }
}
