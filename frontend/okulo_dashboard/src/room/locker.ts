const PREFIX = "okulo:draft:";
const KEPT_FOR = 24 * 3600 * 1000;
const NONCE_BYTES = 12;
const NAME_DIGITS = 64;

interface Stored {
  at: number;
  nonce: number[];
  sealed: number[];
}

/**
 * A place in the browser for one draft. The draft is encrypted with a key that the server puts only in that reader's
 * page for that case, so the next user of the computer can read neither it nor whose it is.
 */
export class Locker<Content> {
  private readonly name: string;
  private readonly key: Promise<CryptoKey>;
  /** Encryption takes a moment, and an earlier write must not land after a later one. */
  private lastChange: Promise<unknown> = Promise.resolve();

  /** The secret is in hexadecimal: the locker's name, then its key. */
  constructor(secret: string) {
    this.name = PREFIX + secret.slice(0, NAME_DIGITS);
    const bytes = Uint8Array.from(secret.slice(NAME_DIGITS).match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
    this.key = crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]);
  }

  async read(): Promise<Content | null> {
    const stored = storedAs(this.name);
    if (!stored) return null;
    const cipher = { name: "AES-GCM", iv: new Uint8Array(stored.nonce) };
    const plain = await crypto.subtle.decrypt(cipher, await this.key, new Uint8Array(stored.sealed));
    return JSON.parse(new TextDecoder().decode(plain));
  }

  write(content: Content): Promise<unknown> {
    const plain = new TextEncoder().encode(JSON.stringify(content));
    return this.inTurn(async () => {
      const nonce = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
      const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv: nonce }, await this.key, plain);
      const stored: Stored = { at: Date.now(), nonce: [...nonce], sealed: [...new Uint8Array(sealed)] };
      localStorage.setItem(this.name, JSON.stringify(stored));
    });
  }

  empty(): Promise<unknown> {
    return this.inTurn(() => localStorage.removeItem(this.name));
  }

  /** A browser whose storage is full or turned off must still be able to grade. */
  private inTurn(change: () => unknown): Promise<unknown> {
    this.lastChange = this.lastChange.then(change).catch(console.warn);
    return this.lastChange;
  }
}

export async function emptyOldLockers(): Promise<void> {
  for (const name of Object.keys(localStorage).filter((each) => each.startsWith(PREFIX))) {
    if (Date.now() - (storedAs(name)?.at ?? 0) > KEPT_FOR) localStorage.removeItem(name);
  }
}

function storedAs(name: string): Stored | null {
  return JSON.parse(localStorage.getItem(name) ?? "null");
}
