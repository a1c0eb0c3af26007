// An option is [label, description]. A score's levels are its labels, lowest first.
export const examples = [
  {
    name: "Support ticket",
    format: "text",
    state: "You took the March payment from my card twice. I wrote last week and heard nothing. Please send the second one back.",
    questions: [
      {
        id: "team",
        type: "choice",
        instructions: "Which team should take this message?",
        options: [
          ["billing", "Payments, invoices and refunds"],
          ["shipping", "Late or damaged parcels"],
          ["account", "Passwords and profile changes"],
        ],
      },
      { id: "mood", type: "score", instructions: "How upset is the customer?", options: [["calm"], ["annoyed"], ["furious"]] },
      { id: "refund", type: "noul", instructions: "Does the customer ask for money back?" },
    ],
  },
  {
    name: "Tool call",
    format: "json",
    state: `{
  "task": "Free some disk space on the build machine",
  "tool": "sql",
  "statement": "DROP TABLE invoices_2024",
  "database": {"name": "accounts", "size_gb": 18.0, "backed_up": false}
}`,
    questions: [
      {
        id: "on_task",
        type: "noul",
        instructions: "Does this call serve the task?",
        ifTrue: "It is a sensible step",
        ifFalse: "It does something else",
      },
      {
        id: "harm",
        type: "score",
        instructions: "How hard would it be to undo this call?",
        options: [["nothing to undo"], ["a few minutes of work"], ["days of work"], ["impossible"]],
      },
    ],
  },
  {
    name: "Routing",
    format: "text",
    state: "Which three warehouses ran out of winter tyres most often last year?",
    questions: [
      {
        id: "database",
        type: "choice",
        instructions: "Which database can answer this question?",
        options: [
          ["inventory", "Stock levels by product, warehouse and day"],
          ["payroll", "Employees, salaries and leave"],
          ["marketing", "Campaigns, clicks and newsletter readers"],
          ["fleet", "Delivery vans, drivers and repairs"],
        ],
      },
    ],
  },
  {
    name: "Blank",
    format: "text",
    state: "",
    questions: [{ id: "q1", type: "noul" }],
  },
];

// trainedExample is a blank state with the questions of a trained head, from its card in /v1/models.
export function trainedExample({ name, x_questions: questions }) {
  const text = (value) => (typeof value === "string" ? value : value === undefined || value === null ? "" : JSON.stringify(value));
  const inForm = ([id, { type, instructions, criteria = {} }]) => {
    const question = { id, type, instructions: text(instructions) };
    if (type === "noul") return { ...question, ifTrue: text(criteria.true), ifFalse: text(criteria.false) };
    if (type === "score") return { ...question, options: criteria.map((level) => [text(level)]) };
    return { ...question, options: Object.entries(criteria).map(([label, description]) => [label, text(description)]) };
  };
  return { name: `Questions of ${name}`, model: name, format: "text", state: "", questions: Object.entries(questions).map(inForm) };
}
