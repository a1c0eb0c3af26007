// The connection is the key, the server's models, and whether it answers at all.

import { listModels } from "./api.js";
import { announceEdit, byId } from "./dom.js";

const retryMs = 2000;

let serverNeedsKey = false;
let chosen = ""; // Until a model is chosen, the server's first is used.
let isCutOff = false;
let retry;

// The key lives in its field alone, and goes with the page.
export const key = () => byId("key").value.trim();
export const usesKey = () => serverNeedsKey || key() !== "";
export const chosenModel = () => chosen;

export function chooseModel(name) {
  chosen = name;
  showModels([]);
}

// loadModels sends the document "models" with each list, and "serverchange" when the
// server is back, or has other models.
export async function loadModels() {
  const sentKey = key();
  let models, problem;
  try {
    models = await listModels(sentKey);
  } catch (error) {
    problem = error;
  }
  if (sentKey !== key()) return;
  clearTimeout(retry);
  showStatus(problem);
  if (problem) {
    serverNeedsKey ||= problem.needsKey;
    if (problem.mayPass) retry = setTimeout(loadModels, retryMs);
  } else {
    const isNewList = showModels(models);
    document.dispatchEvent(new CustomEvent("models", { detail: models }));
    if (isCutOff || isNewList) document.dispatchEvent(new Event("serverchange"));
  }
  isCutOff = problem !== undefined;
  announceEdit();
}

// The status is one line in a space of its own, so that nothing moves under a click.
function showStatus(problem) {
  byId("connection").textContent = problem?.title ?? "";
  byId("connection").title = problem?.message ?? "";
}

// showModels says whether the list changed. It keeps a chosen model that has
// gone, rather than ask another in its place.
function showModels(models) {
  const options = models.map(({ name, x_device: device, x_precision: precision }) =>
    new Option(device ? `${name} (${device}, ${precision})` : name, name));
  if (chosen && !models.some(({ name }) => name === chosen)) {
    options.push(new Option(models.length > 0 ? `${chosen} (not listed)` : chosen, chosen));
  }
  const texts = (list) => JSON.stringify([...list].map((option) => option.text));
  if (texts(options) === texts(byId("model").options)) return false; // An open list stays open.
  byId("model").replaceChildren(...options);
  if (chosen) byId("model").value = chosen;
  return true;
}

byId("model").addEventListener("input", () => (chosen = byId("model").value));
byId("model").addEventListener("focus", loadModels);
byId("key").addEventListener("input", () => showStatus());
byId("key").addEventListener("change", loadModels);
addEventListener("focus", loadModels);
