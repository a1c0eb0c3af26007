// Checks the two JavaScript clients: node javascript_sdks.js URL [KEY]
// Prints a line of JSON for each check.

import assert from "node:assert/strict";
import { createTypeSafeAi } from "@ai-sdk/typesafe-ai";
import { AuthenticationError, BadRequestError, choice, noul, score, TypeSafeClient } from "@typesafe-ai/sdk";
import { APICallError, experimental_decide as decide } from "ai";

const [url, key] = process.argv.slice(2);
// Without an address, either client would call the hosted service.
assert.match(url ?? "", /^http:\/\/127\.0\.0\.1:\d+$/, "give the address of a gavel on loopback");

const state = { message: "The kettle arrived with a cracked lid, and I would like another." };
const teams = { returns: "Broken goods", sales: null, billing: null };
const levels = ["can wait", "this week", "today"];
const questions = {
  team: choice("Who takes this?", teams),
  urgency: score("How soon must we answer?", levels),
  broken: noul("Is something broken?"),
};

const official = (apiKey = key ?? "unused") => new TypeSafeClient({ baseURL: url, apiKey, timeout: 60_000 });

const clients = {
  "@typesafe-ai/sdk": {
    ask: (model, apiKey) => official(apiKey).systemOne({ model, state, questions }),
    probabilityOfYes: (answer) => answer.noul,
    isTyped: (error, status) => error instanceof { 400: BadRequestError, 401: AuthenticationError }[status],
  },
  "@ai-sdk/typesafe-ai": {
    ask: (model, apiKey = key ?? "unused") => decide({
      model: createTypeSafeAi({ baseURL: `${url}/v1`, apiKey }).decisionModel(model),
      state,
      questions: { ...questions, broken: { type: "boolean", instructions: questions.broken.instructions } },
      maxRetries: 0,
    }),
    probabilityOfYes: (answer) => answer.probability,
    // Not instanceof: ai and its provider each have a copy of the class.
    isTyped: (error, status) => APICallError.isInstance(error) && error.statusCode === status,
  },
};

async function check(name, body) {
  const failure = await body().then(() => "", (error) => String(error?.stack ?? error));
  console.log(JSON.stringify({ name, failure }));
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const assertNear = (got, want) => assert.ok(Math.abs(got - want) < 1e-6, `${got} is not ${want}`);

for (const [name, { ask, probabilityOfYes, isTyped }] of Object.entries(clients)) {
  const refusal = (status, text) => (error) => isTyped(error, status) && error.message.includes(text);

  await check(`${name}: all three answer types`, async () => {
    for (const model of ["jev-latest", "laya", "kev"]) {
      const { team, urgency, broken } = (await ask(model)).answers;
      assert.deepEqual(Object.keys(team.probabilities), Object.keys(teams));
      assertNear(sum(Object.values(team.probabilities)), 1);
      assert.equal(team.probabilities[team.choice], Math.max(...Object.values(team.probabilities)));
      assertNear(urgency.score, sum(levels.map((_, level) => level * urgency.probabilities[level])));
      assert.ok(probabilityOfYes(broken) > 0 && probabilityOfYes(broken) < 1, JSON.stringify(broken));
    }
  });
  await check(`${name}: an unknown model is a typed error`, () =>
    assert.rejects(ask("no-such-model"), refusal(400, "Unknown model: no-such-model")));
  if (key) {
    await check(`${name}: a wrong key is a typed error`, () => assert.rejects(ask("jev-latest", "wrong"), refusal(401, "key")));
  }
}
