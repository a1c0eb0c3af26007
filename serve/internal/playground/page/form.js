// The form holds the request. A draft is its plain copy, in the shape of an example.

import { announceEdit, byId, fromTemplate, Problem } from "./dom.js";

const form = byId("request");
const list = byId("questions");
const settings = [...byId("settings").querySelectorAll("[name]")];

// undoable has a name and a way back for each removal, the latest last.
const undoable = [];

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

export function showDraft(draft) {
  undoable.length = 0;
  fill(draft, draft.questions.map(questionNode));
  relabel();
}

// replaceDraft is a showDraft that can be undone.
export function replaceDraft(draft) {
  const before = readDraft();
  const nodes = [...list.children];
  undoable.push({ name: "Undo reset", restore: () => (fill(before, nodes), byId("state")) });
  fill(draft, draft.questions.map(questionNode));
  announceEdit();
}

function fill({ format, state }, questionNodes) {
  form.elements.format.value = format;
  byId("state").value = state;
  list.replaceChildren(...questionNodes);
}

// checkForm refuses names that are missing or repeated, as of two equal keys JSON
// keeps only one, and counts that are no JSON. Every other rule is the server's.
export function checkForm() {
  const questions = [...list.children];
  checkNames(questions.map((node) => node.querySelector(".id")), "question", "id");
  for (const node of questions.filter((node) => node.dataset.type !== "noul")) {
    checkNames([...node.querySelectorAll(".label")], node.dataset.type === "score" ? "level" : "option", "label");
  }
  const count = settings.find((field) => field.validity.patternMismatch);
  if (count) throw new Problem(`${count.name} is not a whole number above 0`, "Correct it, or leave it empty.", count);
}

function checkNames(fields, owner, name) {
  const seen = new Set();
  for (const field of fields) {
    if (field.value === "") {
      throw new Problem(`One ${owner} has no ${name}`, `Give it one, or remove the ${owner}.`, field);
    }
    if (seen.has(field.value)) {
      throw new Problem(`Two ${owner}s have the ${name} “${field.value}”`, "Rename one of them.", field);
    }
    seen.add(field.value);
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
  undoable.push({ name: "Undo removal", restore });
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
