// The form holds the request. A draft is its plain copy, in the shape of an example.

import { byId, fromTemplate, Problem } from "./dom.js";

const form = byId("request");
const list = byId("questions");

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

export function showDraft({ format, state, questions }) {
  form.elements.format.value = format;
  byId("state").value = state;
  list.replaceChildren(...questions.map(questionNode));
  relabel();
}

// checkForm refuses what the server would never see: of two equal keys, JSON
// keeps only one. Every other rule is the server's.
export function checkForm() {
  const questions = [...list.children];
  checkNames(questions.map((node) => node.querySelector(".id")), "question", "id");
  for (const node of questions.filter((node) => node.dataset.type === "choice")) {
    checkNames([...node.querySelectorAll(".label")], "option", "label");
  }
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
  part(".remove").addEventListener("click", () => remove(node, byId("add-question")));
  part(".add-option").addEventListener("click", () => add(part(".options"), optionNode([])));
  part(".options").append(...options.map(optionNode));
  return node;
}

function optionNode([label = "", description = ""]) {
  const row = fromTemplate("option-template");
  row.querySelector(".label").value = label;
  row.querySelector(".description").value = description;
  row.querySelector(".remove").addEventListener("click", () => {
    remove(row, row.closest(".question").querySelector(".add-option"));
  });
  return row;
}

function add(parent, node) {
  parent.append(node);
  announceEdit();
  node.querySelector("input").focus();
}

// remove hands the focus on, so that a keyboard does not lose its place.
function remove(node, fallback) {
  const next = node.nextElementSibling?.querySelector("input") ?? fallback;
  node.remove();
  announceEdit();
  next.focus();
}

const announceEdit = () => form.dispatchEvent(new Event("input", { bubbles: true }));

// relabel keeps the controls' names true to their place and their question's type.
function relabel() {
  form.dataset.format = form.elements.format.value;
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
byId("add-question").addEventListener("click", () => add(list, questionNode({ id: unusedId(), type: "choice" })));
