/** Encryption for what the phone keeps and must read again. */

export type Bytes = Uint8Array<ArrayBuffer>;

export interface Box {
  iv: Bytes;
  content: Bytes;
}

export const ROUNDS = 600_000;

export const random = (length: number) => crypto.getRandomValues(new Uint8Array(length));
export const importKey = (raw: BufferSource) =>
  crypto.subtle.importKey("raw", raw, "AES-GCM", false, ["encrypt", "decrypt"]);

/** Makes a key from something typed, slowly, so that each guess is dear. */
export async function stretch(secret: string, salt: Bytes, iterations: number): Promise<CryptoKey> {
  const typed = new TextEncoder().encode(secret);
  const material = await crypto.subtle.importKey("raw", typed, "PBKDF2", false, ["deriveBits"]);
  return importKey(
    await crypto.subtle.deriveBits({ name: "PBKDF2", hash: "SHA-256", salt, iterations }, material, 256),
  );
}

export async function encrypt(under: CryptoKey, plain: BufferSource): Promise<Box> {
  const iv = random(12);
  return { iv, content: new Uint8Array(await crypto.subtle.encrypt({ name: "AES-GCM", iv }, under, plain)) };
}

export async function decrypt(under: CryptoKey, { iv, content }: Box): Promise<Bytes> {
  return new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv }, under, content));
}
