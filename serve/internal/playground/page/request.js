// The body is written as text. JavaScript's objects would move keys such as "2"
// to the front and respell numbers such as 1.0, and both can change an answer.

import { byId, Problem } from "./dom.js";

const quote = JSON.stringify;

export function requestBody(draft, model, { overflow, ...counts }) {
  const body = object([
    ["model", model && quote(model)],
    ["overflow", overflow && quote(overflow)],
    ...Object.entries(counts),
    ["state", draft.format === "json" ? checkedJSON(draft.state) : quote(draft.state)],
    ["questions", object(draft.questions.map((q) => [q.id, question(q)]))],
  ]);
  return escapeInvisible(body);
}

function question(q) {
  return object([
    ["type", quote(q.type)],
    ["instructions", q.instructions && quote(q.instructions)],
    ["criteria", criteria(q)],
  ]);
}

function criteria({ type, options, ifTrue, ifFalse }) {
  switch (type) {
    case "choice":
      return object(options.map(([label, description]) => [label, quote(description || null)]));
    case "score":
      return `[${options.map(([level]) => quote(level)).join(", ")}]`;
    default:
      return (ifTrue || ifFalse) && object([["true", ifTrue && quote(ifTrue)], ["false", ifFalse && quote(ifFalse)]]);
  }
}

// object writes pairs of a key and JSON text, and leaves out those without text.
// In valid JSON a line break is never inside a string, so indenting is safe.
function object(pairs) {
  const lines = pairs.filter(([, json]) => json).map(([key, json]) => `  ${quote(key)}: ${json.replaceAll("\n", "\n  ")}`);
  return lines.length > 0 ? `{\n${lines.join(",\n")}\n}` : "{}";
}

function checkedJSON(text) {
  const json = text.trim(); // A pasted byte order mark goes too.
  // What was trimmed is parsed as blanks, so that an error's line and column are the field's.
  const lead = text.slice(0, text.length - text.trimStart().length).replace(/[^\n]/g, " ");
  try {
    JSON.parse(lead + json);
  } catch (error) {
    throw new Problem("The state is not valid JSON", `${error.message}. Fix it, or switch the state to Text.`, byId("state"));
  }
  // A tab pasted into a shell asks for completion. Here it is only indentation.
  return json.replaceAll("\t", "  ");
}

// escapeInvisible spells out the characters that a terminal or an editor would
// act on or hide. Valid JSON has them only in strings, where the escape means the same.
function escapeInvisible(json) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(/[\x7f-\x9f\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character) => character.split("").map(escape).join(""));
}
