/** The short code that a person is given, and the address in the QR code on their slip. */
import { westernDigits } from "../language.ts";

const withDash = (digits: string) => `${digits.slice(0, 5)}-${digits.slice(5, 10)}`;

export const codeOf = (person: string) => withDash(person.replaceAll("-", "").toUpperCase());

/** Gives what was typed as a code is written, or nothing if it can't be one. */
export function readCode(typed: string): string | undefined {
  const digits = westernDigits(typed)
    .toUpperCase()
    .replace(/O/g, "0")
    .replace(/[IL]/g, "1")
    .replace(/[^\p{L}\d]/gu, "");
  return /^[0-9A-F]{10}$/.test(digits) ? withDash(digits) : undefined;
}

/** The address that the server's own letters hold, which opens the referral for hospital staff. */
export const slipAddress = (origin: string, person: string) => `${origin}/r/${person}/`;

/** Gives the code of the person whose slip or letter was scanned. */
export function scannedCode(text: string): string | undefined {
  const person = /\/r\/([0-9a-f-]{36})\/?$/i.exec(text)?.[1];
  return person ? codeOf(person) : readCode(text);
}
