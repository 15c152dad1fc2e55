import type { Offer } from "../../invoice/offer.ts";
import { eip3009 } from "./eip3009.ts";
import { permit2 } from "./permit2.ts";
import type { Scheme } from "./scheme.ts";

export const SCHEMES: Readonly<Record<Offer["transfer"], Scheme>> = { eip3009, permit2 };
