import { X509Certificate } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import tls from "node:tls";
import { UserError } from "../system/errors.ts";
import { appConfigFolder, type Environment } from "../system/platform.ts";
import { readNamedFile } from "../system/read-text.ts";

const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

const CERTIFICATE = /-----BEGIN ((?:TRUSTED )?CERTIFICATE)-----[^-]+-----END \1-----/g;

/** A file that cannot be read gave its program no roots either. */
export function read(path: string): string {
  try {
    return readFileSync(
      path.replace(/^~(?=[/\\])/, () => homedir()),
      "latin1",
    );
  } catch {
    return "";
  }
}

/** Certificates alone, since the same file may hold a private key. */
function certificatesIn(path: string): string[] {
  return read(path).match(CERTIFICATE) ?? [];
}

/** OpenSSL reads only the files that are named for a certificate's hash. */
function hashedIn(folder: string): string[] {
  try {
    return readdirSync(folder).flatMap((name) => (/^[\da-f]{8}\.\d+$/.test(name) ? join(folder, name) : []));
  } catch {
    return [];
  }
}

function settingIn(files: string[], key: string): string[] {
  const line = new RegExp(`^[ \\t]*${key}[ \\t]*[=:][ \\t]*"?([^"\\r\\n]+)`, "gim");
  return files.flatMap((file) => [...read(file).matchAll(line)].map(([, path = ""]) => path.trim()));
}

export function wgetrcOf(environment: Environment): string {
  return environment.WGETRC || "~/.wgetrc";
}

/** The certificates in a file that `--cacert` names. */
export function readRoots(path: string): string[] {
  const certificates = readNamedFile(path, `--cacert ${path}`).match(CERTIFICATE);
  if (!certificates) throw new UserError(`--cacert ${path} holds no certificate in PEM form.`);
  try {
    return certificates.map((pem) => new X509Certificate(pem).toString());
  } catch {
    throw new UserError(`--cacert ${path} holds a damaged certificate.`);
  }
}

export interface Roots {
  /** What the proxy trusts. It verifies servers for every program, so a root that was meant for one of them is not here. */
  trusted: string[];
  /** For each variable that names a program's roots, and for `wget`, those that the program needs where it verifies a server itself. */
  byVariable: Record<string, string[]>;
}

/** No file in the working folder is read, since anyone may have written a folder that was cloned. */
export function rootsOf(environment: Environment): Roots {
  const given = (...names: string[]): string[] => names.flatMap((name) => environment[name] || []).slice(0, 1);
  const from = (paths: string[], otherwise: string[]): string[] =>
    paths.length > 0 ? paths.flatMap((path) => [path, ...hashedIn(path)]).flatMap(certificatesIn) : otherwise;
  const settings = appConfigFolder(environment);
  const system = [
    ...tls.rootCertificates,
    ...(tls.getCACertificates?.("system") ?? SYSTEM_BUNDLES.flatMap(certificatesIn)),
  ];
  const openssl = [
    ...from(given("SSL_CERT_FILE"), system),
    ...from(environment.SSL_CERT_DIR?.split(delimiter) ?? [], []),
  ];
  const extra = from(given("NODE_EXTRA_CA_CERTS"), []);
  const requests = from(given("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"), openssl);
  // The run's variable overrides a program's own configuration file, so the roots that are named there come along.
  const tool = (names: string[], key: string, files: string[], otherwise: string[]): string[] =>
    from(given(...names), [...from(settingIn(files, key), []), ...otherwise]);
  const gitFiles = ["/etc/gitconfig", "~/.gitconfig", "~/.config/git/config"];
  const pipFiles = ["/etc/pip.conf", "~/.pip/pip.conf", join(settings, "pip/pip.conf"), join(settings, "pip/pip.ini")];
  const npmFiles = ["~/.npmrc", ...given("npm_config_userconfig", "NPM_CONFIG_USERCONFIG")];
  const npm = tool(["npm_config_cafile", "NPM_CONFIG_CAFILE"], "cafile", npmFiles, [...system, ...extra]);
  const byVariable = {
    SSL_CERT_FILE: openssl,
    NODE_EXTRA_CA_CERTS: extra,
    REQUESTS_CA_BUNDLE: requests,
    CURL_CA_BUNDLE: from(given("CURL_CA_BUNDLE"), openssl),
    GIT_SSL_CAINFO: tool(["GIT_SSL_CAINFO"], "sslCAInfo", gitFiles, openssl),
    PIP_CERT: tool(["PIP_CERT"], "cert", [...pipFiles, ...given("PIP_CONFIG_FILE")], requests),
    npm_config_cafile: npm,
    NPM_CONFIG_CAFILE: npm,
    AWS_CA_BUNDLE: from(given("AWS_CA_BUNDLE"), requests),
    CARGO_HTTP_CAINFO: from(given("CARGO_HTTP_CAINFO"), openssl),
    PERL_LWP_SSL_CA_FILE: from(given("PERL_LWP_SSL_CA_FILE", "HTTPS_CA_FILE"), openssl),
    wget: tool([], "ca[-_]?certificate", ["/etc/wgetrc", wgetrcOf(environment)], openssl),
    DENO_CERT: from(given("DENO_CERT"), []),
  };
  // NODE_EXTRA_CA_CERTS is how the owner gives Purser itself a root, and the core trusts it too.
  return { trusted: [...openssl, ...extra], byVariable };
}
