export const byId = (id) => document.getElementById(id);

// element builds a node. A string among the children becomes text, never markup.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

// announceEdit reports a change that a script made as if it had been typed.
export const announceEdit = () => byId("request").dispatchEvent(new Event("input", { bubbles: true }));

// Problem is a failure to show as it is. Its field, if any, is the control to fix.
export class Problem extends Error {
  constructor(title, message, field) {
    super(message);
    this.title = title;
    this.field = field;
  }
}
