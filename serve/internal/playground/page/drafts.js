// Each example keeps its edits, so that a look at another loses nothing. The
// tab's storage keeps them and the settings over a reload. It never sees the key.

import { chooseModel, chosenModel } from "./connection.js";
import { byId, element } from "./dom.js";
import { examples, trainedExample } from "./examples.js";
import { readDraft, readSettings, replaceDraft, showDraft, showSettings } from "./form.js";

const storageKey = "gavel-playground-1";

let current = examples[0].name;
let drafts = {};
// trained has an example for each trained head that the server has listed, as it knows no other questions.
let trained = [];
let isUntouched = true;

const original = () => [...trained, ...examples].find(({ name }) => name === current);
const radios = (group) => [...byId(group).querySelectorAll("input")];

function check(group, value) {
  radios(group).find((radio) => radio.value === value).checked = true;
}

function open(name) {
  check("examples", name);
  current = name;
  showDraft(name, drafts[name] ?? original());
}

function save() {
  drafts[current] = readDraft();
  const language = radios("languages").find((radio) => radio.checked).value;
  try {
    // If the new copy does not fit, an older one must not come back in its place.
    sessionStorage.removeItem(storageKey);
    const saved = { current, drafts, trained, isUntouched, settings: readSettings(), model: chosenModel(), language };
    sessionStorage.setItem(storageKey, JSON.stringify(saved));
    byId("unsaved").hidden = true;
  } catch {
    byId("unsaved").hidden = false;
  }
}

export function restoreDrafts() {
  try {
    const saved = JSON.parse(sessionStorage.getItem(storageKey));
    drafts = { ...saved.drafts };
    (saved.trained ?? []).forEach(addTrained);
    open(saved.current);
    showSettings(saved.settings);
    chooseModel(saved.model);
    check("languages", saved.language);
    isUntouched = saved.isUntouched;
  } catch {
    // Nothing is stored, or nothing that this page can read.
    drafts = {};
    open(examples[0].name);
  }
}

function chip({ name, model }) {
  const radio = Object.assign(element("input"), { type: "radio", name: "example", value: name });
  radio.addEventListener("input", () => {
    open(name);
    if (!model) return;
    byId("model").value = model;
    byId("model").dispatchEvent(new Event("input"));
  });
  return element("label", "", radio, name);
}

function addTrained(example) {
  const others = trained.filter(({ name }) => name !== example.name);
  if (others.length === trained.length) byId("examples").insertBefore(chip(example), byId("examples").children[others.length]);
  trained = [...others, example];
}

// followModels starts a new visitor on the default model's own questions, if it has any.
function followModels({ detail: models }) {
  // An alias has the card of its model, and comes after it.
  const asks = (model) => JSON.stringify(model.x_questions);
  const heads = models.filter((model) => model.x_questions && model === models.find((other) => asks(other) === asks(model)));
  heads.map(trainedExample).forEach(addTrained);
  if (isUntouched && heads.includes(models[0])) open(trainedExample(models[0]).name);
  isUntouched = false;
}

byId("examples").append(...examples.map(chip));
byId("start-over").addEventListener("click", () => replaceDraft(original()));
byId("request").addEventListener("input", (event) => (isUntouched &&= !event.isTrusted));
document.addEventListener("input", save);
document.addEventListener("models", followModels);
