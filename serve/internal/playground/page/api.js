import { byId, Problem } from "./dom.js";

// Relative addresses keep the page working under a proxy's path prefix.
export const decideURL = new URL("v1/systemone", location.origin + location.pathname).href;
const modelsURL = new URL("models", decideURL).href;

const listSeconds = 10;
const decideSeconds = 120;

export async function listModels(key) {
  const { reply } = await call(modelsURL, key, listSeconds, {});
  return reply.models;
}

export function decide(body, key, signal) {
  return call(decideURL, key, decideSeconds, { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
}

// call resolves to the parsed reply, its text, its headers and the round trip's milliseconds.
async function call(url, key, seconds, options) {
  const headers = { ...options.headers };
  // A header holds bytes, and fetch takes each character for one.
  if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
  const deadline = AbortSignal.timeout(1000 * seconds);
  const signal = options.signal ? AbortSignal.any([options.signal, deadline]) : deadline;
  const start = performance.now();
  let response, text;
  try {
    response = await fetch(url, { ...options, headers, signal });
    text = await response.text();
  } catch {
    options.signal?.throwIfAborted();
    throw deadline.aborted
      ? new Silence(`No answer in ${seconds} seconds`, "The server is busy or stuck. Ask again, or send less.")
      : new Silence("The server did not answer", `Check that gavel is still running at ${location.host}, and try again.`);
  }
  const roundTrip = performance.now() - start;
  const reply = parseOrNull(text);
  if (!response.ok || reply === null) throw new Refusal(response, reply?.detail ?? reply?.error);
  return { reply, text, headers: response.headers, roundTrip };
}

function parseOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

// Silence is a call with no reply. mayPass marks a problem that can end by itself.
class Silence extends Problem {
  mayPass = true;
}

// Refusal is an error reply, from gavel or from a proxy in front of it.
class Refusal extends Problem {
  constructor({ status, headers }, detail) {
    if (detail?.error_type === "authentication_error") {
      const title = status === 401 ? "The API key is wrong" : "This server needs an API key";
      super(title, "Enter the key that the server was started with.", byId("key"));
      this.needsKey = true;
    } else if (detail?.error_type === "model_loading") {
      super("The models are still loading", "Ask again in a moment.");
    } else {
      super(`${status < 500 ? "The request was refused" : "The server could not answer"} (HTTP ${status})`, describe(detail));
    }
    this.mayPass = status >= 500;
    this.requestId = headers.get("x-typesafe-request-id");
  }
}

// describe reads the three shapes of an error's detail. Each message names its own field.
function describe(detail) {
  if (Array.isArray(detail)) return detail.map(({ msg }) => inPageTerms(msg)).join("\n");
  if (typeof detail === "string") return inPageTerms(detail);
  return inPageTerms(detail?.message ?? detail?.error_type ?? "The reply is not gavel's. Check any proxy in front of the server.");
}

// inPageTerms names a question as the form does, and drops positions in the
// body, whose lines are not the ones that were typed.
function inPageTerms(message) {
  return message
    .replace(/^questions\.(?:"((?:[^"\\]|\\.)*)"|([^.:]+))(?:\.criteria)?: /, "Question “$1$2”: ")
    .replace(/ at line \d+, column \d+/, "");
}
