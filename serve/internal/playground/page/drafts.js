// Each example keeps its edits, so that a look at another loses nothing. The
// tab's storage keeps them and the settings over a reload. It never sees the key.

import { chooseModel, chosenModel } from "./connection.js";
import { byId, element } from "./dom.js";
import { examples } from "./examples.js";
import { readDraft, readSettings, replaceDraft, showDraft, showSettings } from "./form.js";

const storageKey = "gavel-playground-1";

let current = examples[0].name;
let drafts = {};

const original = () => examples.find(({ name }) => name === current);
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
    sessionStorage.setItem(storageKey, JSON.stringify({ current, drafts, settings: readSettings(), model: chosenModel(), language }));
    byId("unsaved").hidden = true;
  } catch {
    byId("unsaved").hidden = false;
  }
}

export function restoreDrafts() {
  try {
    const saved = JSON.parse(sessionStorage.getItem(storageKey));
    drafts = { ...saved.drafts };
    open(saved.current);
    showSettings(saved.settings);
    chooseModel(saved.model);
    check("languages", saved.language);
  } catch {
    // Nothing is stored, or nothing that this page can read.
    drafts = {};
    open(examples[0].name);
  }
}

byId("examples").append(...examples.map(({ name }) => {
  const radio = Object.assign(element("input"), { type: "radio", name: "example", value: name });
  radio.addEventListener("input", () => open(name));
  return element("label", "", radio, name);
}));
byId("start-over").addEventListener("click", () => replaceDraft(original()));
document.addEventListener("input", save);
