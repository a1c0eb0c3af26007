// The form holds the request. A draft is its plain copy, in the shape of an example.

import { announceEdit, byId, fromTemplate, Problem } from "./dom.js";

const form = byId("request");
const list = byId("questions");
const settings = [...byId("settings").querySelectorAll("[name]")];

// mostCharacters is far more than a model reads in one pass. A browser freezes on a field with much more.
const mostCharacters = 250_000;

// undoable has a name and a way back for each removal and reset of the draft on show, the latest last.
let undoable = [];
const undoableByDraft = new Map();

export function readDraft() {
  return {
    format: form.elements.format.value,
    state: byId("state").value,
    questions: [...list.children].map(readQuestion),
  };
}

function readQuestion(node) {
  const value = (parent, selector) => parent.querySelector(selector).value;
  return {
    id: value(node, ".id"),
    type: value(node, ".type"),
    instructions: value(node, ".instructions"),
    options: optionRows(node).map((row) => [value(row, ".label"), value(row, ".description")]),
    ifTrue: value(node, ".if-true"),
    ifFalse: value(node, ".if-false"),
  };
}

// Settings are the request's other fields, by their names in the API.
export const readSettings = () => Object.fromEntries(settings.map(({ name, value }) => [name, value]));

export function showSettings(values) {
  for (const field of settings) field.value = values[field.name] ?? "";
}

export function showDraft(name, draft) {
  // A removal is undone in place, and those places are about to be rebuilt. A reset has its own copy.
  while (undoable.at(-1)?.isRemoval) undoable.pop();
  undoable = undoableByDraft.get(name) ?? [];
  undoableByDraft.set(name, undoable);
  fill(draft, draft.questions.map(questionNode));
  relabel();
}

// replaceDraft is a showDraft that can be undone.
export function replaceDraft(draft) {
  const before = snapshot();
  fill(draft, draft.questions.map(questionNode));
  const untouched = JSON.stringify(readDraft());
  const restore = () => {
    const wasEdited = JSON.stringify(readDraft()) !== untouched;
    return wasEdited ? swapTo(before, "newer", "older") : fill(before.draft, before.nodes);
  };
  undoable.push({ name: "Undo reset", restore });
  announceEdit();
}

const snapshot = () => ({ draft: readDraft(), nodes: [...list.children] });

// swapTo shows other work, and leaves a way back to what it replaces.
function swapTo(other, ownName, otherName) {
  const own = snapshot();
  undoable.push({ name: `Back to the ${ownName} edits`, restore: () => swapTo(own, otherName, ownName) });
  return fill(other.draft, other.nodes);
}

// fill returns the field that should get the focus.
function fill({ format, state }, questionNodes) {
  form.elements.format.value = format;
  byId("state").value = state;
  list.replaceChildren(...questionNodes);
  return byId("state");
}

// checkForm refuses names that are missing or repeated, as of two equal keys JSON
// keeps only one, and counts that are no JSON. Every other rule is the server's.
export function checkForm() {
  checkLength(byId("state"), byId("state").value.length);
  const questions = [...list.children];
  checkNames(questions.map((node) => node.querySelector(".id")), "question", "id");
  for (const node of questions.filter((node) => node.dataset.type !== "noul")) {
    checkNames([...node.querySelectorAll(".label")], node.dataset.type === "score" ? "level" : "option", "label");
  }
  const count = settings.find((field) => field.validity.patternMismatch);
  if (count) throw new Problem(`${count.name} is not a whole number above 0`, "Correct it, or leave it empty.", count);
}

// checkInsertion refuses an edit that would make a field too long, before the browser lays that out.
export function checkInsertion({ target: field, data }) {
  if (data) checkLength(field, field.value.length - (field.selectionEnd - field.selectionStart) + data.length);
}

function checkLength(field, length) {
  if (length <= mostCharacters) return;
  const [size, limit] = [length, mostCharacters].map((count) => count.toLocaleString("en"));
  const message = `It comes to ${size} characters, and this page's limit is ${limit}. ` +
    "Paste a part, or send it from code: the server's limit is 1 MiB of text, unless --max-text-bytes changes it.";
  throw new Problem("That text is too long", message, field);
}

// asSeen is the same for names that a reader cannot tell apart.
const asSeen = (name) => name.normalize().replace(/[\s\u200b]+/g, " ").trim();

function checkNames(fields, owner, name) {
  const seen = new Set();
  for (const field of fields) {
    const text = asSeen(field.value);
    if (text === "") {
      throw new Problem(`One ${owner} has no ${name}`, `Give it one, or remove the ${owner}.`, field);
    }
    if (seen.has(text)) {
      throw new Problem(`Two ${owner}s have the ${name} “${text}”`, "Rename one of them.", field);
    }
    seen.add(text);
  }
}

const optionRows = (question) => [...question.querySelectorAll(".option")];

function questionNode({ id, type, instructions = "", options = [[], []], ifTrue = "", ifFalse = "" }) {
  const node = fromTemplate("question-template");
  const part = (selector) => node.querySelector(selector);
  part(".id").value = id;
  part(".type").value = type;
  part(".instructions").value = instructions;
  part(".if-true").value = ifTrue;
  part(".if-false").value = ifFalse;
  onRemove(node, () => byId("add-question"));
  part(".add-option").addEventListener("click", () => add(part(".options"), optionNode([])));
  part(".options").append(...options.map(optionNode));
  return node;
}

function optionNode([label = "", description = ""]) {
  const row = fromTemplate("option-template");
  row.querySelector(".label").value = label;
  row.querySelector(".description").value = description;
  onRemove(row, () => row.closest(".question").querySelector(".add-option"));
  return row;
}

function add(parent, node) {
  parent.append(node);
  announceEdit();
  node.querySelector("input").focus();
}

// The second click of a double click lands on the row that has moved up.
function onRemove(node, fallback) {
  node.querySelector(".remove").addEventListener("click", (event) => event.detail < 2 && remove(node, fallback()));
}

// remove hands the focus on, so that a keyboard does not lose its place.
function remove(node, fallback) {
  const next = node.nextElementSibling?.querySelector("input") ?? fallback;
  const parent = node.parentNode;
  const index = [...parent.children].indexOf(node);
  const restore = () => parent.insertBefore(node, parent.children[index] ?? null).querySelector("input");
  undoable.push({ name: "Undo removal", restore, isRemoval: true });
  node.remove();
  announceEdit();
  next.focus();
}

function undo() {
  const field = undoable.pop().restore();
  announceEdit();
  field.focus();
}

// relabel keeps the controls' names true to their place and their question's type.
function relabel() {
  form.dataset.format = form.elements.format.value;
  byId("undo").hidden = undoable.length === 0;
  byId("undo").textContent = undoable.at(-1)?.name ?? "";
  [...list.children].forEach((node, q) => {
    node.dataset.type = node.querySelector(".type").value;
    const isScore = node.dataset.type === "score";
    setName(node, `Question ${q + 1}`);
    setName(node.querySelector(".remove"), `Remove question ${q + 1}`);
    node.querySelector(".add-option").textContent = isScore ? "Add level" : "Add option";
    optionRows(node).forEach((row, i) => {
      const option = isScore ? `level ${i}` : `option ${i + 1}`;
      row.querySelector(".label").placeholder = isScore ? "Level, from lowest to highest" : "Label";
      setName(row.querySelector(".label"), `Label of ${option}`);
      setName(row.querySelector(".description"), `Description of ${option}`);
      setName(row.querySelector(".remove"), `Remove ${option}`);
    });
  });
}

const setName = (node, name) => node.setAttribute("aria-label", name);

function unusedId() {
  const taken = new Set(readDraft().questions.map((question) => question.id));
  let n = list.children.length + 1;
  while (taken.has(`q${n}`)) n++;
  return `q${n}`;
}

form.addEventListener("input", relabel);
byId("undo").addEventListener("click", undo);
byId("add-question").addEventListener("click", () => add(list, questionNode({ id: unusedId(), type: "choice" })));
