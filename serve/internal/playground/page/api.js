import { byId, Problem } from "./dom.js";

// Relative addresses keep the page working under a proxy's path prefix.
export const decideURL = new URL("v1/systemone", location.origin + location.pathname).href;
const modelsURL = new URL("models", decideURL).href;

export async function listModels(key, signal) {
  const { reply } = await call(modelsURL, key, { signal });
  return reply.models;
}

export function decide(body, key, signal) {
  return call(decideURL, key, { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
}

// call resolves to the parsed reply, its text and the round trip's milliseconds.
async function call(url, key, options) {
  const headers = { ...options.headers };
  // A header holds bytes, and fetch takes each character for one.
  if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
  const start = performance.now();
  let response, text;
  try {
    response = await fetch(url, { ...options, headers });
    text = await response.text();
  } catch {
    options.signal.throwIfAborted();
    throw new Problem("The server did not answer", `Check that gavel is still running at ${location.host}, and try again.`);
  }
  const roundTrip = performance.now() - start;
  const reply = parseOrNull(text);
  if (!response.ok || reply === null) throw new Refusal(response, reply?.detail);
  return { reply, text, roundTrip };
}

function parseOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

// Refusal is an error reply, from gavel or from a proxy in front of it.
export class Refusal extends Problem {
  constructor({ status, headers }, detail) {
    if (detail?.error_type === "authentication_error") {
      const title = status === 401 ? "The API key is wrong" : "This server needs an API key";
      super(title, "Enter the key that the server was started with.", byId("key"));
      this.needsKey = true;
    } else {
      super(`${status < 500 ? "The request was refused" : "The server could not answer"} (HTTP ${status})`, describe(detail));
    }
    this.isLoading = detail?.error_type === "model_loading";
    this.requestId = headers.get("x-typesafe-request-id");
  }
}

// describe reads the three shapes of an error's detail.
function describe(detail) {
  if (typeof detail === "string") return detail;
  if (Array.isArray(detail)) return detail.map(({ loc, msg }) => `${loc.slice(1).join(" › ") || "body"}: ${msg}`).join("\n");
  return detail?.message ?? detail?.error_type ?? "The reply is not gavel's. Check any proxy in front of the server.";
}
