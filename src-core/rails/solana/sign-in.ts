import { fromHex } from "ox/Base58";
import { signInFields } from "../../invoice/sign-in.ts";
import type { Rail } from "../rail.ts";

/** The text of Sign-In-With-Solana. Unlike Ethereum's, it leaves no empty line for a missing statement. */
export const signIn: Rail["signIn"] = async (message, network, address, sign) => {
  const lines = [
    `${message.domain} wants you to sign in with your Solana account:`,
    address,
    "",
    ...(message.statement === undefined ? [] : [message.statement, ""]),
    ...signInFields(message, network),
  ];
  const signature = fromHex(await sign(lines.join("\n")));
  return { address, chainId: network, type: "ed25519", signature };
};
