/**
 * Parses JSON so that JSON.stringify gives every number back as it was written.
 * A number that a double would change becomes a JSON.rawJSON value.
 * @param {string} text
 */
export function parseExact(text) {
  return JSON.parse(text, (_key, value, context) =>
    typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value,
  );
}
