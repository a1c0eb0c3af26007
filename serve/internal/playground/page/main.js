import { decide, decideURL, listModels, Refusal } from "./api.js";
import { byId, element, Problem } from "./dom.js";
import { examples } from "./examples.js";
import { checkForm, readDraft, showDraft } from "./form.js";
import { requestBody } from "./request.js";
import { showProblem, showReply, showWaiting } from "./results.js";
import { snippets } from "./snippets.js";

const loadingRetryMs = 2000;

let serverNeedsKey = false;
let sentBody = "";
let listing, asking; // The AbortController of each kind of call; a new call ends the last.

// The key lives in its field alone, and goes with the tab.
const key = () => byId("key").value.trim();

function currentBody() {
  checkForm();
  return requestBody(readDraft(), { model: byId("model").value, overflow: byId("overflow").value });
}

async function loadModels() {
  listing?.abort();
  const { signal } = (listing = new AbortController());
  try {
    showModels(await listModels(key(), signal));
    byId("connection").textContent = "";
  } catch (error) {
    if (signal.aborted) return;
    serverNeedsKey ||= error instanceof Refusal && error.needsKey;
    byId("connection").textContent = error.isLoading ? "The models are still loading…" : `${error.title}. ${error.message}`;
    if (error.isLoading) setTimeout(loadModels, loadingRetryMs);
  }
  refresh();
}

function showModels(models) {
  const chosen = byId("model").value;
  byId("model").replaceChildren(...models.map(({ name, x_device: device, x_precision: precision }) =>
    new Option(device ? `${name} (${device}, ${precision})` : name, name, false, name === chosen)));
}

async function ask() {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  try {
    const { questions } = readDraft();
    sentBody = currentBody();
    showWaiting();
    showReply(questions, await decide(sentBody, key(), signal));
    if (byId("connection").textContent) loadModels();
  } catch (error) {
    if (signal.aborted) return;
    showProblem(error);
    if (error.field) return markInvalid(error.field);
  }
  refresh();
  revealOutcome();
}

// markInvalid leads to the control at fault, until the next edit.
function markInvalid(field) {
  field.setAttribute("aria-invalid", "true");
  field.focus();
  // On a narrow page the answers' card is out of sight.
  if (!isNearTop(byId("outcome"))) {
    field.setCustomValidity(byId("error").innerText);
    field.reportValidity();
  }
}

function clearInvalid() {
  for (const field of document.querySelectorAll("[aria-invalid]")) {
    field.removeAttribute("aria-invalid");
    field.setCustomValidity("");
  }
}

function isNearTop(node) {
  const { top } = node.getBoundingClientRect();
  return top >= 0 && top < 0.3 * innerHeight;
}

function revealOutcome() {
  if (!isNearTop(byId("outcome"))) byId("outcome").scrollIntoView();
}

// refresh brings what follows from the form up to date.
function refresh() {
  let body = "";
  try {
    body = currentBody();
    const write = snippets[byId("languages").querySelector(":checked").value];
    byId("snippet").textContent = write({ url: decideURL, body, withKey: serverNeedsKey || key() !== "" });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    byId("snippet").textContent = `${error.title}.`;
  }
  byId("copy").disabled = body === "";
  byId("copied").textContent = "";
  byId("stale").hidden = body === sentBody;
}

async function copySnippet() {
  try {
    await navigator.clipboard.writeText(byId("snippet").textContent);
    byId("copied").textContent = "Copied";
  } catch {
    // Plain HTTP has no navigator.clipboard, except on loopback.
    getSelection().selectAllChildren(byId("snippet"));
    byId("copied").textContent = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl+C";
  }
}

// Each example keeps its edits, so that looking at another loses nothing.
function showExamples() {
  const drafts = [...examples];
  let current = 0;
  byId("examples").append(...examples.map(({ name }, i) => {
    const radio = Object.assign(element("input"), { type: "radio", name: "example", value: name, checked: i === current });
    radio.addEventListener("input", () => {
      drafts[current] = readDraft();
      current = i;
      showDraft(drafts[i]);
    });
    return element("label", "", radio, name);
  }));
  showDraft(drafts[current]);
}

document.addEventListener("input", () => {
  clearInvalid();
  refresh();
});
document.addEventListener("keydown", (event) => {
  const isShortcut = event.ctrlKey || event.metaKey;
  if (event.key !== "Enter" || !isShortcut) return;
  event.preventDefault();
  ask();
});
byId("request").addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});
byId("key").addEventListener("change", loadModels);
byId("copy").addEventListener("click", copySnippet);

showExamples();
refresh();
loadModels();
