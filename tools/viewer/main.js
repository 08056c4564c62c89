// Connects to the viewer's WebSocket, and keeps the page up to date.

import {makeCards} from "./cards.js";
import {Events} from "./events.js";
import {setText, whole} from "./look.js";
import {Model} from "./model.js";
import {Timeline} from "./timeline.js";
import {Decoder} from "./wire.js";

const RECONNECT_MS = 500;
const FRAME_MS = 30;

// The cards are not drawn once nothing has happened for so long.
const IDLE_MS = 800;

const KEYS = {
  " ": "pause",
  "-": "wider",
  "+": "closer",
  "=": "closer"
};

// On a slow machine, drawing leaves this many times as long for the messages.
const REST = 3;

const byId = (id) => document.getElementById(id);
const decoder = new Decoder();
const model = new Model();
const timeline = new Timeline(model);
const events = new Events(byId("banner"), timeline);
let cards = [];
let trouble = "connecting";
let nextFrame = 0;
let stirredAt = 0;
let drawnAt = 0;

function stir() {
  stirredAt = performance.now();
}

function takeMessage({data}) {
  if (typeof data !== "string") stir();
  trouble = typeof data === "string" ? data : null;
  for (const record of typeof data === "string" ? [] : decoder.decode(data)) {
    try {
      model.take(record);
    } catch {
      decoder.rejected++;  // its JSON is not what its topic should have
    }
  }
}

function connect() {
  const socket = new WebSocket(new URL("stream", location.href).href.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  socket.onmessage = takeMessage;
  socket.onclose = () => {
    trouble = "reconnecting";
    setTimeout(connect, RECONNECT_MS);
  };
}

function showModel() {
  const {model: name, device} = model.schema;
  document.title = `${name} – neurotick`;
  setText(byId("model"), name);
  setText(byId("device"), `${whole(1 / model.periodSeconds)} Hz on ${device}`);
  byId("cards").replaceChildren();
  cards = makeCards(byId("cards"), timeline);
  events.addCard(byId("cards"));
}

function showCount(id, count) {
  setText(byId(id), whole(count));
  byId(id).classList.toggle("bad", count > 0);
}

function showHealth() {
  const {known, worst} = model.health;
  const chip = Object.assign(byId("health"), {hidden: !known || Boolean(trouble)});
  chip.className = worst?.level ?? "good";
  setText(chip, worst?.title ?? "no guard is acting");
}

function showHeader() {
  showHealth();
  setText(byId("status"), trouble ?? (model.paused ? "paused" : "live"));
  byId("status").classList.toggle("live", !trouble && !model.paused);
  setText(byId("pause"), model.paused ? "Resume" : "Pause");
  setText(byId("span"), timeline.duration(timeline.span));
  if (!model.schema) return;
  setText(byId("tick"), whole(model.tick));
  setText(byId("spikes"), whole(model.spikes));
  byId("spikes").parentNode.hidden = !model.networks.size;
  showCount("lost", decoder.lost + decoder.rejected + decoder.dropped);
  if (!model.stats?.act_us) return;
  setText(byId("p50"), model.stats.act_us.p50.toFixed(1));
  setText(byId("p99"), model.stats.act_us.p99.toFixed(1));
  showCount("overruns", model.stats.overruns);
}

function showTip() {
  const tip = byId("tip");
  const card = cards.find(({pointer}) => pointer);
  const text = card?.tip;
  tip.hidden = !text;
  if (!text) return;
  setText(tip, text);
  tip.style.left = `${Math.min(card.pointer.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.min(card.pointer.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
}

function drawFrame() {
  requestAnimationFrame(drawFrame);
  const start = performance.now();
  if (start < nextFrame) return;
  showHeader();
  if (drawnAt - stirredAt < IDLE_MS) {
    for (const card of cards) card.draw();
    drawnAt = start;
  }
  showTip();
  nextFrame = start + Math.max(FRAME_MS, (1 + REST) * (performance.now() - start));
}

byId("pause").onclick = () => timeline.togglePause();
byId("wider").onclick = () => timeline.zoom(2);
byId("closer").onclick = () => timeline.zoom(0.5);
byId("health").onclick = () => document.querySelector(".guards").scrollIntoView({block: "center"});
// A button that the mouse has pressed would otherwise take the space bar.
addEventListener(
    "click",
    ({detail, target}) => detail && target.matches("button, [type=checkbox]") && target.blur());
addEventListener("keydown", (event) => {
  const id = KEYS[event.key];
  const taken = event.ctrlKey || event.metaKey || event.target.matches("input, select") ||
      (id === "pause" && event.target !== document.body);
  if (!id || taken) return;
  event.preventDefault();
  byId(id).click();
});
// What the user does is shown at once, even while drawing rests.
for (const kind of ["click", "change"]) addEventListener(kind, () => (nextFrame = 0));
for (const kind
         of ["click", "change", "input", "keydown", "pointermove", "wheel", "scroll", "resize"])
  addEventListener(kind, stir, {passive: true});
model.addEventListener("schema", showModel);
connect();
drawFrame();
