// Notices say what the server did to the input, from a reply's usage.

const plain = new Set(["input_tokens", "output_tokens", "state_tokens", "state_tokens_used", "state_tokens_dropped", "truncated", "rows"]);

const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const names = (ids) => ids.map((id) => `“${id}”`).join(", ");

const explanations = {
  truncated_questions(ids, { state_tokens: total, state_tokens_dropped: dropped }) {
    const lost = dropped ? ` Up to ${dropped} of the state's ${total} tokens went unread.` : "";
    return { title: "Truncated", text: `Input was cut for ${names(ids)}.${lost}`, isWarning: true };
  },
  widened_questions: (ids) => ({ title: "Widened", text: `${names(ids)} got more room than usual, so that nothing was cut.` }),
  windowed_questions: (ids) => ({ title: "Windowed", text: `The state was read in overlapping windows for ${names(ids)}.` }),
  narrowed_questions: (ids) => ({ title: "Narrowed", text: `The options of ${names(ids)} were compared in rounds.` }),
  state_cached: () => ({ title: "Cached", text: "The state came from the cache." }),
};

// notices shows a field that it has no words for as it came, rather than hide it.
export function notices(usage) {
  return Object.entries(usage)
    .filter(([field, value]) => value && value.length !== 0 && !plain.has(field))
    .map(([field, value]) => explanations[field]?.(value, usage) ?? { title: field, text: JSON.stringify(value) });
}
