import {
  type ContractFunctionParameters,
  concat,
  decodeFunctionResult,
  encodeFunctionData,
  type Hex,
  pad,
  size,
  slice,
  toHex,
} from "viem";

/**
 * Many contract calls in one eth_call, which also says on which chain and at what time it ran. An endpoint may answer
 * from another block than it was asked for, and only the call itself can tell. Multicall3 is not on every chain, and
 * viem's deployless copy cannot be asked the time, so the request is a small program that needs no contract.
 *
 * It returns 32-byte words: the chain id, the time, and for each call whether it was answered and the answer's first word.
 */

const WORD = 32;
const OP = {
  GT: "0x11",
  AND: "0x16",
  EXTCODESIZE: "0x3b",
  RETURNDATASIZE: "0x3d",
  TIMESTAMP: "0x42",
  CHAINID: "0x46",
  MSTORE: "0x52",
  GAS: "0x5a",
  PUSH1: 0x60,
  RETURN: "0xf3",
  STATICCALL: "0xfa",
} as const;

/** Without `gas`, a call may use all that is left. `codeSizeOf` calls nothing, and is answered by a number. */
export type ContractCall = (ContractFunctionParameters & { gas?: number }) | { codeSizeOf: Hex };

export interface Answers {
  chainId: number;
  /** In seconds. */
  timestamp: number;
  /** Undefined where the contract reverted, or is not there. */
  results: unknown[];
}

function push(value: Hex | number): Hex {
  const bytes = typeof value === "number" ? toHex(value, { size: 2 }) : value;
  return concat([toHex(OP.PUSH1 + size(bytes) - 1), bytes]);
}

/** Stores what `value` leaves on the stack. */
function store(offset: number, ...value: Hex[]): Hex {
  return concat([...value, push(offset), OP.MSTORE]);
}

function offsetOf(call: number): number {
  return (2 + 2 * call) * WORD;
}

export function encodeCalls(calls: readonly ContractCall[]): Hex {
  // Each call's input is laid out just past the answers.
  const end = offsetOf(calls.length);
  const steps = calls.flatMap((call, index) => {
    if ("codeSizeOf" in call) return store(offsetOf(index), push(call.codeSizeOf), OP.EXTCODESIZE);
    const gas = call.gas === undefined ? OP.GAS : push(toHex(call.gas, { size: 4 }));
    const input = encodeFunctionData(call);
    const words = Array.from({ length: Math.ceil(size(input) / WORD) }, (_, word) =>
      store(end + word * WORD, push(pad(slice(input, word * WORD, (word + 1) * WORD), { dir: "right" }))),
    );
    const operands = [WORD, offsetOf(index) + WORD, size(input), end, call.address].map(push);
    const gaveWord = [push(WORD - 1), OP.RETURNDATASIZE, OP.GT];
    return [...words, store(offsetOf(index), ...operands, gas, OP.STATICCALL, ...gaveWord, OP.AND)];
  });
  return concat([store(0, OP.CHAINID), store(WORD, OP.TIMESTAMP), ...steps, push(end), push(0), OP.RETURN]);
}

/** Undefined for an answer that this program cannot have given. */
export function decodeAnswers(calls: readonly ContractCall[], answer: Hex): Answers | undefined {
  if (size(answer) !== offsetOf(calls.length)) return undefined;
  const wordAt = (offset: number): Hex => slice(answer, offset, offset + WORD);
  const results = calls.map((call, index) => {
    const first = Number(wordAt(offsetOf(index)));
    if ("codeSizeOf" in call) return first;
    if (first === 0) return undefined;
    try {
      return decodeFunctionResult({ ...call, data: wordAt(offsetOf(index) + WORD) });
    } catch {
      return undefined;
    }
  });
  return { chainId: Number(wordAt(0)), timestamp: Number(wordAt(WORD)), results };
}
