import { getAddress } from "viem";
import { signInFields } from "../../invoice/sign-in.ts";
import type { Rail } from "../rail.ts";

/** The text of EIP-4361, which leaves an empty line more where there is no statement. viem's would rewrite the merchant's times. */
export const signIn: Rail["signIn"] = async (message, network, account, sign) => {
  const address = getAddress(account);
  const lines = [
    `${message.domain} wants you to sign in with your Ethereum account:`,
    address,
    "",
    ...(message.statement === undefined ? [] : [message.statement]),
    "",
    ...signInFields(message, network),
  ];
  return { address, chainId: network, type: "eip191", signature: await sign(lines.join("\n")) };
};
