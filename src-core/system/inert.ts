/** Text from a merchant or an agent is made harmless here, for every output. Bodies do not come this way. */

/** Control, direction and invisible characters become a visible mark, and line breaks a space, so text cannot move, hide or forge other text. */
export function neutralise(text: string): string {
  if (/^[\x20-\x7e]*$/.test(text)) return text;
  return text
    .replace(/[\t\n\r\u2028\u2029]+/g, " ")
    .replace(/[\p{Cc}\p{Cf}\p{Cs}]/gu, "\uFFFD")
    .replace(/(\p{M}{3})\p{M}+/gu, "$1");
}

/** A copy of plain data with every text in it neutralised, so that a field added later is safe without a thought. */
export function inert<T>(value: T): T {
  if (typeof value === "string") return neutralise(value) as T;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(inert) as T;
  const copy: Record<string, unknown> = { ...(value as object) };
  for (const key of Object.keys(copy)) {
    const [name, child] = [neutralise(key), inert(copy[key])];
    if (name !== key) delete copy[key];
    copy[name] = child;
  }
  return copy as T;
}

/** JSON that a terminal cannot act on, and that parses to exactly the value. It is for what may hold a body. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(/[\u007f-\u009f\u2028\u2029\p{Cf}]/gu, (character) =>
    character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}
