/** Passphrases that the phone makes up, since people choose ones that can be guessed. */
import { random } from "./cipher.ts";

const CONSONANTS = "bdfghjkmnprstvwz";
const VOWELS = "aiou";
const WORDS = 5;

/** Five words that can be said in any of the app's languages. Each holds 16 random bits. */
export function makePassphrase(): string {
  const letter = (byte: number, at: number) => (at % 2 ? VOWELS[byte % 4] : CONSONANTS[byte % 16]);
  return Array.from({ length: WORDS }, () => Array.from(random(5), letter).join("")).join(" ");
}

/** Capitals, spaces and dashes make no difference. */
export const lettersOf = (typed: string) => typed.toLowerCase().replace(/[^a-z]/g, "");
