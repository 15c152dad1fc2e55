import {
  applyEdits,
  createScanner,
  type Edit,
  findNodeAtLocation,
  getNodeValue,
  modify,
  type Node,
  parseTree,
} from "jsonc-parser";

/** Sets the value at a path, or removes it if there is none. */
export interface TextEdit {
  path: (string | number)[];
  value?: unknown;
}

/** jsonc-parser's own number for this token; its enum cannot be imported. */
const COMMA = 5;
const MAX_ITEM_EDITS = 50;

function nodeAt(text: string, path: TextEdit["path"]): Node | undefined {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  return tree && findNodeAtLocation(tree, path);
}

export function valueAt(text: string, path: TextEdit["path"]): unknown {
  const node = nodeAt(text, path);
  return node && getNodeValue(node);
}

/** Removes a member and one comma. jsonc-parser's own removal takes the neighbours' comments with it. */
function remove(text: string, value: Node): string {
  const node = value.parent?.type === "property" ? value.parent : value;
  const siblings = node.parent?.children ?? [];
  const commaAfter = ({ offset, length }: Node): Edit[] => {
    const scanner = createScanner(text, true);
    scanner.setPosition(offset + length);
    const token: number = scanner.scan();
    return token === COMMA ? [{ offset: scanner.getTokenOffset(), length: 1, content: "" }] : [];
  };
  const previous = siblings[siblings.indexOf(node) - 1];
  const [comma = previous && commaAfter(previous)[0]] = commaAfter(node);
  const end = node.offset + node.length;
  const aloneOnLine = /^,?[ \t]*\r?\n/.test(text.slice(end));
  const indent = aloneOnLine ? (/\r?\n[ \t]*$/.exec(text.slice(0, node.offset))?.[0].length ?? 0) : 0;
  return applyEdits(text, [
    { offset: node.offset - indent, length: node.length + indent, content: "" },
    ...(comma ? [comma] : []),
  ]);
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Changes as little as it can, so that comments inside a list or an object stay with what stays. */
function apply(text: string, { path, value }: TextEdit): string {
  const node = nodeAt(text, path);
  if (value === undefined) return node ? remove(text, node) : text;
  const old: unknown = node && getNodeValue(node);
  const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
  if (same(old, value)) return text;
  if (isObject(old) && isObject(value)) {
    return editJsonText(
      text,
      Object.keys({ ...old, ...value }).map((key) => ({ path: [...path, key], value: value[key] })),
    );
  }
  if (Array.isArray(old) && Array.isArray(value)) {
    const wanted = new Set(value.map((item) => JSON.stringify(item)));
    const kept = old.filter((item) => wanted.has(JSON.stringify(item)));
    // Each item that changes costs a pass over the text, so a list that mostly changes is written anew.
    if (same(kept, value.slice(0, kept.length)) && old.length + value.length - 2 * kept.length <= MAX_ITEM_EDITS) {
      const gone = old
        .flatMap((item, index) => (wanted.has(JSON.stringify(item)) ? [] : [{ path: [...path, index] }]))
        .reverse();
      return editJsonText(text, [
        ...gone,
        ...value.slice(kept.length).map((item: unknown) => ({ path: [...path, -1], value: item })),
      ]);
    }
  }
  const indent = /^([ \t]+)"/m.exec(text)?.[1] ?? "  ";
  const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent[0] === " " ? indent.length : 4 };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

/** Edits JSON with comments, and keeps them. */
export function editJsonText(text: string, edits: readonly TextEdit[]): string {
  return edits.reduce(apply, text);
}
