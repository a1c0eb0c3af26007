import { credit, notesOn } from "./credit.js";
import { byId, element } from "./dom.js";
import { notices } from "./notices.js";

const percent = (p) => `${(100 * p).toFixed(1)}%`;
const milliseconds = (ms) => `${ms.toFixed(ms < 100 ? 1 : 0)} ms`;

let clock;

function setPhase(phase, status) {
  byId("outcome").dataset.phase = phase;
  byId("status").textContent = status;
  byId("error").replaceChildren();
  for (const field of document.querySelectorAll("[aria-invalid]")) {
    field.removeAttribute("aria-invalid");
    field.setCustomValidity("");
  }
  // On a narrow page the answers' card is out of sight, and the Ask button is not.
  clearInterval(clock);
  byId("run").textContent = phase === "waiting" ? "Asking…" : "Ask";
  byId("cancel").hidden = phase !== "waiting";
}

export function showNothing(status = "") {
  setPhase("empty", status);
}

export function showWaiting() {
  setPhase("waiting", "Asking…");
  const start = performance.now();
  clock = setInterval(() => (byId("run").textContent = `Asking… ${Math.round((performance.now() - start) / 1000)} s`), 1000);
}

export function showProblem({ title = "The page failed", message, requestId, field }) {
  const parts = [element("strong", "", title), element("p", "", message)];
  if (requestId) parts.push(element("p", "muted", `Request id: ${requestId}`));
  // A screen reader would say the same alert again at every key.
  if (parts.map((part) => part.textContent).join("") === byId("error").textContent) return;
  setPhase("failed", "");
  byId("error").append(...parts);
  field?.setAttribute("aria-invalid", "true");
}

// revealOutcome leads to the control at fault, if any, and else to the answers' card.
export function revealOutcome(field) {
  field?.focus();
  const { top } = byId("outcome").getBoundingClientRect();
  if (top >= 0 && top < 0.3 * innerHeight) return;
  if (field) {
    field.setCustomValidity(byId("error").innerText);
    field.reportValidity();
  } else {
    byId("outcome").scrollIntoView();
  }
}

// showReply takes the order of answers and options from the questions as they
// were sent, because parsing reorders keys that look like numbers.
export function showReply(questions, { reply, text, headers, roundTrip }) {
  const usage = reply.usage ?? {};
  const given = credit(reply, headers);
  byId("notices").replaceChildren(...[...given.notices, ...notices(usage)].map(noticeNode));
  byId("answers").replaceChildren(...questions.map((question) => answerNode(question, reply)));
  showTiming(reply.x_timing, roundTrip);
  byId("reply").textContent = text;
  const read = usage.input_tokens ? ` · ${usage.input_tokens} tokens read` : "";
  setPhase("answered", `Answered by ${given.names}${read}`);
}

function noticeNode({ title, text, isWarning }) {
  return element("li", isWarning ? "warning" : "", element("strong", "", title), " ", text);
}

function answerNode(question, reply) {
  const answer = reply.answers[question.id];
  const { verdict, bars } = summarize(question, answer);
  const top = Math.max(...bars.map(([, p]) => p));
  const likeliest = bars.findIndex(([, p]) => p === top);
  const confidence = answer.confidence === undefined ? "" : `confidence ${answer.confidence.toFixed(2)}`;
  const heading = element("h3", "", element("bdi", "name", question.id), " ", element("bdi", "verdict", verdict));
  return element("article", "answer",
    element("div", "heading", heading, element("p", "muted", confidence)),
    element("ul", "bars", ...bars.map(([label, p], i) => barNode(label, p, i === likeliest))),
    ...notesOn(answer, reply.model).map(({ text, isWarning }) => element("p", `note ${isWarning ? "warning" : "muted"}`, text)));
}

function summarize({ type, options }, answer) {
  switch (type) {
    case "choice":
      return { verdict: answer.choice, bars: options.map(([label]) => [label, answer.probabilities[label]]) };
    case "score":
      return {
        verdict: `${answer.score.toFixed(2)} of ${options.length - 1}`,
        bars: options.map(([level], i) => [`${i} · ${level}`, answer.probabilities[i]]),
      };
    default:
      return { verdict: answer.noul >= 0.5 ? "yes" : "no", bars: [["yes", answer.noul], ["no", 1 - answer.noul]] };
  }
}

function barNode(label, p, isLikeliest) {
  const fill = element("span", "fill");
  fill.style.width = `${100 * p}%`;
  return element("li", isLikeliest ? "likeliest" : "",
    element("bdi", "label", label), element("span", "track", fill), element("span", "percent", percent(p)));
}

// stagesOf is empty for a reply with no timing, as under --strict-jev.
function stagesOf(timing, roundTrip) {
  if (!timing) return [];
  const { queue_ms: queue, tokenize_ms: tokenize, inference_ms: inference, fallback_ms: fallback = 0, total_ms: total } = timing;
  return [
    ["queue", "Queue", queue],
    ["tokenize", "Tokenize", tokenize],
    ["inference", "Inference", inference],
    ...(fallback > 0 ? [["fallback", "Fallback", fallback]] : []),
    // A browser's clock is coarse, so a remainder can come out below zero.
    ["server", "Rest of server", Math.max(0, total - queue - tokenize - inference - fallback)],
    ["network", "Network, browser", Math.max(0, roundTrip - total)],
  ];
}

function showTiming(timing, roundTrip) {
  const stages = stagesOf(timing, roundTrip);
  byId("round-trip").textContent = `${milliseconds(roundTrip)} round trip`;
  byId("time-bar").replaceChildren(...stages.map(([stage, , ms]) => {
    const part = element("span", stage);
    part.style.width = `${(100 * ms) / Math.max(roundTrip, timing.total_ms)}%`;
    return part;
  }));
  byId("times").replaceChildren(...stages.map(([stage, name, ms]) =>
    element("div", stage, element("dt", "", name), element("dd", "", milliseconds(ms)))));
}
