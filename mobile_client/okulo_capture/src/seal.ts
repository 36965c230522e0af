import { AEAD_AES_256_GCM, CipherSuite, KDF_HKDF_SHA256, KEM_DHKEM_P256_HKDF_SHA256 } from "hpke";
import type { Session } from "./types";

const VERSION = 1;
const suite = new CipherSuite(KEM_DHKEM_P256_HKDF_SHA256, KDF_HKDF_SHA256, AEAD_AES_256_GCM);

const fromHex = (hex: string) => Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
const join = async (...parts: (string | Blob | Uint8Array)[]) =>
  new Uint8Array(await new Blob(parts as BlobPart[]).arrayBuffer());

/** Only the server can open the result; this phone can't. The format is in docs/api.md. */
export async function seal(session: Session, context: string, document: object, image?: Blob) {
  const key = await suite.DeserializePublicKey(fromHex(session.public_key));
  const content = await join(`${JSON.stringify(document)}\n`, image ?? "");
  const info = await join(`okulo/${VERSION}/${session.key_id}/${context}`);
  const { encapsulatedSecret, ciphertext } = await suite.Seal(key, content, { info });
  return join("OKULO", Uint8Array.of(VERSION), fromHex(session.key_id), encapsulatedSecret, ciphertext);
}

export async function sha256(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
