import { decide, decideURL } from "./api.js";
import { key, loadModels, usesKey } from "./connection.js";
import { byId, Problem } from "./dom.js";
import { restoreDrafts } from "./drafts.js";
import { checkForm, checkInsertion, readDraft, readSettings } from "./form.js";
import { requestBody } from "./request.js";
import { revealOutcome, showNothing, showProblem, showReply, showWaiting } from "./results.js";
import { snippets } from "./snippets.js";

// Laying out all of a long snippet would hold up every key.
const mostShown = 20_000;

let snippet = "";
let sentBody = "";
let asking; // The AbortController of the last request; a new one ends it.
let failure; // The problem on show, and the body and key that it was found with.

// readRequest gives the form's body, or else the problem that prevents one.
function readRequest() {
  try {
    checkForm();
    return { body: requestBody(readDraft(), byId("model").value, readSettings()) };
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    return { problem };
  }
}

async function ask() {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  failure = undefined;
  showWaiting();
  try {
    // The body names a model, and a new key or a restart may have changed them.
    if (readRequest().body) await loadModels();
    signal.throwIfAborted();
    const { questions } = readDraft();
    const { body, problem } = readRequest();
    if (problem) throw problem;
    sentBody = body;
    showReply(questions, await decide(body, key(), signal));
    refresh();
    // Someone who has typed on since is left where they are.
    if (byId("stale").hidden) revealOutcome();
  } catch (problem) {
    if (signal.aborted) return;
    fail(problem);
    if (problem.mayPass) loadModels();
  }
}

function fail(problem) {
  failure = { problem, body: readRequest().body, key: key() };
  showProblem(problem);
  revealOutcome(problem.field);
}

function refuseLongInsertion(event) {
  try {
    checkInsertion(event);
  } catch (problem) {
    event.preventDefault();
    asking?.abort();
    fail(problem);
  }
}

function cancel() {
  asking.abort();
  showNothing("Cancelled");
  byId("run").focus();
}

function dropFailure() {
  failure = undefined;
  showNothing();
}

// reviewFailure keeps an error for as long as its cause may be there.
function reviewFailure({ body, problem }) {
  if (problem && problem.field === failure.problem.field) showProblem(problem);
  else if (problem || body !== failure.body || key() !== failure.key) dropFailure();
}

// refresh brings what follows from the form up to date.
function refresh() {
  const { body, problem } = readRequest();
  const write = snippets[byId("languages").querySelector(":checked").value];
  const code = problem ? `${problem.title}.` : write({ url: decideURL, body, withKey: usesKey() });
  if (code !== snippet) {
    snippet = code;
    const isLong = code.length > mostShown;
    byId("snippet").textContent = isLong ? `${code.slice(0, mostShown)}\n… This is only the start. Copy takes it all.` : code;
    byId("copied").textContent = "";
  }
  byId("copy").disabled = !body;
  byId("stale").hidden = body === sentBody;
  if (failure) reviewFailure({ body, problem });
}

async function copySnippet() {
  try {
    await navigator.clipboard.writeText(snippet);
    byId("copied").textContent = "Copied";
  } catch {
    // Plain HTTP has no navigator.clipboard, except on loopback.
    getSelection().selectAllChildren(byId("snippet"));
    byId("snippet").addEventListener("copy", copyWhole, { once: true });
    byId("copied").textContent = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl+C";
  }
}

function copyWhole(event) {
  event.clipboardData.setData("text/plain", snippet);
  event.preventDefault();
}

document.addEventListener("beforeinput", refuseLongInsertion);
document.addEventListener("input", refresh);
document.addEventListener("serverchange", () => {
  if (failure?.body) dropFailure(); // A fault in the form has no body, and is still there.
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
byId("cancel").addEventListener("click", cancel);
byId("copy").addEventListener("click", copySnippet);

restoreDrafts();
refresh();
loadModels();
