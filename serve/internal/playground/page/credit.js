// Credit says who gave the answers: the model that was asked, or the server's fallback.

const questions = (n) => `${n} question${n === 1 ? "" : "s"}`;

// outcomes reads a header such as "answered=2, timeout=1", the only mark under --strict-jev.
function outcomes(headers) {
  const counts = { answered: 0, failed: 0 };
  for (const [, outcome, count] of (headers.get("X-Gavel-Fallback") ?? "").matchAll(/(\w+)=(\d+)/g)) {
    counts[outcome === "answered" ? "answered" : "failed"] += Number(count);
  }
  return counts;
}

// credit gives the names for the status line, and notices of what no single answer shows.
export function credit(reply, headers) {
  const answers = Object.values(reply.answers);
  const shadowed = headers.get("X-Gavel-Shadow");
  if (shadowed) return { names: `the fallback, ${shadowed}`, notices: [] };

  const { answered, failed } = outcomes(headers);
  const named = answers.filter((answer) => answer.x_answered_by);
  const fallback = named.length > 0 ? `the fallback, ${named[0].x_answered_by}` : "the fallback";
  const count = Math.max(answered, named.length);
  const isMixed = count > 0 && count < answers.length;
  const notices = [];
  if (isMixed && named.length === 0) {
    notices.push({ title: "Sent on", text: `The fallback answered ${questions(count)}. This server does not say which.` });
  }
  if (failed > 0 && !answers.some((answer) => answer.x_fallback_error)) {
    const text = `For ${questions(failed)} that it was unsure of, ${reply.model}'s own answer stands.`;
    notices.push({ title: "The fallback failed", text, isWarning: true });
  }
  if (isMixed) return { names: `${reply.model} and ${fallback}`, notices };
  return { names: count > 0 ? fallback : reply.model, notices };
}

// notesOn says who gave one answer, and whether to trust it.
export function notesOn(answer, model) {
  const { x_answered_by: fallback, x_fallback_error: failure, x_abstention_threshold: threshold } = answer;
  return [
    fallback && { text: `Answered by the fallback, ${fallback}.` },
    failure && { text: `The fallback failed, so this is ${model}'s own answer: ${failure}`, isWarning: true },
    answer.x_low_confidence && { text: `Unsure: no option reaches ${(100 * threshold).toFixed(1)}%.`, isWarning: true },
    answer.x_no_threshold && { text: `${model} has no threshold fitted to this question.` },
  ].filter(Boolean);
}
