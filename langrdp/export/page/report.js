// Without this script the page still reads well: it lists every state's explanation.
const byId = (id) => document.getElementById(id);
const figure = byId("figure");
const chooser = byId("chooser");
const explanations = byId("explanations");
const ZOOM_STEP = 1.4;
const DRAG = 4; // pixels: a shorter move is a click

// Scale the diagram about a point of the window, which stays where it is.
function zoom(factor, x, y) {
  const diagram = byId("diagram");
  const svg = diagram.querySelector("svg");
  const frame = diagram.getBoundingClientRect();
  const before = svg.getBoundingClientRect();
  x ??= frame.left + frame.width / 2;
  y ??= frame.top + frame.height / 2;
  svg.style.width = `${Math.min(Math.max(before.width * factor, 100), 50000)}px`;
  const after = svg.getBoundingClientRect();
  diagram.scrollLeft += after.left + ((x - before.left) * after.width) / before.width - x;
  diagram.scrollTop += after.top + ((y - before.top) * after.height) / before.height - y;
}

function fit() {
  const diagram = byId("diagram");
  const svg = diagram.querySelector("svg");
  svg.removeAttribute("style");
  zoom(Math.min(1, (diagram.clientHeight - 1) / svg.getBoundingClientRect().height));
}

function show(state) {
  chooser.value = state;
  for (const article of explanations.children) article.hidden = article.dataset.state !== state;
  for (const part of figure.querySelectorAll(".node, .edge")) {
    // A node's id is state-Q, and an edge's is edge-SOURCE-TARGET.
    part.classList.toggle("chosen", part.id.split("-")[1] === state);
  }
}

function pick(state) {
  show(state);
  byId("diagram").classList.add("picked");
  explanations.scrollIntoView({ block: "nearest" });
}

function pickAt(target) {
  const node = explanations && target.closest('.node[id^="state-"]');
  if (node) pick(node.id.split("-")[1]);
  else byId("diagram").classList.remove("picked");
}

function prepare(state) {
  for (const node of figure.querySelectorAll('.node[id^="state-"]')) {
    node.setAttribute("tabindex", "0");
    node.setAttribute("role", "button");
  }
  if (explanations) show(state);
}

let moved = 0;
let last = null;
figure.addEventListener("mousedown", (event) => {
  if (!event.target.closest("svg") || event.button) return;
  [last, moved] = [event, 0];
  event.preventDefault(); // or the drag would select text
});
addEventListener("mousemove", (event) => {
  if (!last) return;
  const [x, y] = [last.clientX - event.clientX, last.clientY - event.clientY];
  byId("diagram").scrollBy(x, y);
  [last, moved] = [event, moved + Math.hypot(x, y)];
});
addEventListener("mouseup", () => (last = null));
figure.addEventListener("click", (event) => moved < DRAG && pickAt(event.target));
figure.addEventListener("keydown", (event) => event.key === "Enter" && pickAt(event.target));
// A pinch on a touchpad comes as a turn of the wheel with Ctrl.
figure.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(ZOOM_STEP ** (-event.deltaY / 100), event.clientX, event.clientY);
});
byId("zoom-in").addEventListener("click", () => zoom(ZOOM_STEP));
byId("zoom-out").addEventListener("click", () => zoom(1 / ZOOM_STEP));
byId("zoom-fit").addEventListener("click", fit);

const usual = figure.innerHTML;
byId("detail")?.addEventListener("input", (event) => {
  figure.innerHTML = document.querySelectorAll("template")[event.target.value].innerHTML || usual;
  prepare(chooser?.value);
});
chooser?.addEventListener("change", () => pick(chooser.value));
byId("controls").hidden = false;
prepare(explanations?.dataset.first);
