// Without this script the page still reads well: it lists every state's explanation.
const diagram = document.getElementById("diagram");
const chooser = document.getElementById("chooser");
const explanations = document.getElementById("explanations");

function show(state) {
  chooser.value = state;
  for (const article of explanations.children) article.hidden = article.dataset.state !== state;
  for (const part of diagram.querySelectorAll(".node, .edge")) {
    // A node's id is state-Q, and an edge's is edge-SOURCE-TARGET.
    part.classList.toggle("chosen", part.id.split("-")[1] === state);
  }
}

function pick(state) {
  show(state);
  diagram.classList.add("picked");
  explanations.scrollIntoView({ block: "nearest" });
}

for (const node of diagram.querySelectorAll('.node[id^="state-"]')) {
  const state = node.id.split("-")[1];
  node.setAttribute("tabindex", "0");
  node.setAttribute("role", "button");
  node.addEventListener("click", () => pick(state));
  node.addEventListener("keydown", (event) => event.key === "Enter" && pick(state));
}
diagram.addEventListener("click", (event) => {
  if (!event.target.closest(".node")) diagram.classList.remove("picked");
});
chooser.addEventListener("change", () => pick(chooser.value));
document.getElementById("full-size").addEventListener("change", (event) => {
  diagram.classList.toggle("full-size", event.target.checked);
});
document.getElementById("controls").hidden = false;
show(explanations.dataset.first);
