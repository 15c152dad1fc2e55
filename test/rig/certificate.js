import { isIP } from "node:net";
import { generate } from "selfsigned";

/** A self-signed certificate for these names, which is its own authority. */
export async function certificateFor(names) {
  const altNames = names.map((name) => (isIP(name) ? { type: 7, ip: name } : { type: 2, value: name }));
  const extensions = [
    { name: "basicConstraints", cA: true },
    { name: "subjectAltName", altNames },
  ];
  const { private: key, cert } = await generate([{ name: "commonName", value: "Purser test" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions,
  });
  return { key, cert };
}
