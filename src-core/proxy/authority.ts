import { KeyObject, randomUUID } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import * as x509 from "@peculiar/x509";
import { LRUCache } from "lru-cache";
import { RUN } from "../system/limits.ts";

export interface Authority {
  /** In PEM. */
  certificate: string;
  contextFor(host: string): Promise<SecureContext>;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/**
 * A certificate authority for one run. Its key cannot be exported, so it ends with the process.
 * Strict verifiers, such as Python's from 3.13, refuse a chain that lacks the key usages and identifiers given here.
 */
export async function createAuthority(): Promise<Authority> {
  const generate = (isExportable: boolean): Promise<CryptoKeyPair> =>
    crypto.subtle.generateKey(ALGORITHM, isExportable, ["sign", "verify"]);
  const [own, servers] = await Promise.all([generate(false), generate(true)]);
  const issuer = `CN=Purser run ${randomUUID()}`;
  const issue = async (subject: string, publicKey: CryptoKey, extensions: x509.Extension[]): Promise<string> => {
    const certificate = await x509.X509CertificateGenerator.create({
      subject,
      issuer,
      publicKey,
      signingKey: own.privateKey,
      signingAlgorithm: ALGORITHM,
      notBefore: new Date(Date.now() - RUN.certificateMs.before),
      notAfter: new Date(Date.now() + RUN.certificateMs.after),
      extensions: [
        ...extensions,
        await x509.SubjectKeyIdentifierExtension.create(publicKey),
        await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
      ],
    });
    return `${certificate.toString("pem")}\n`;
  };

  const key = KeyObject.from(servers.privateKey).export({ type: "pkcs8", format: "pem" });
  async function createContext(host: string): Promise<SecureContext> {
    const cert = await issue("CN=Purser run", servers.publicKey, [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([
        ...(isIP(host) ? [{ type: "ip", value: host } as const] : []),
        // Behind a proxy, npm checks the certificate of an address against this name.
        { type: "dns", value: isIP(host) ? "localhost" : host },
      ]),
    ]);
    return createSecureContext({ key, cert });
  }

  const contexts = new LRUCache<string, Promise<SecureContext>>({
    max: RUN.rememberedHosts,
    memoMethod: createContext,
  });
  return {
    certificate: await issue(issuer, own.publicKey, [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
    ]),
    contextFor: (host) => contexts.memo(host),
  };
}
