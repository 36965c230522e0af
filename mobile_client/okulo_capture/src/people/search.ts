/** Finding people on the phone's own list, by any part of their name, numbers, village or code. */
import { westernDigits } from "../language.ts";

export interface Searchable {
  name: string;
  village: string;
  /** Record number, code and phone numbers, which are matched without their punctuation. */
  numbers: string[];
}

export interface Entry<T> {
  item: T;
  // Each has a space on both sides of every word, so that `includes` can match a word's beginning or all of it.
  name: string;
  sounds: string;
  rest: string;
}

const SHORTEST_SOUND = 3;
const SHORTEST_PART_OF_A_NUMBER = 3;
// Letters that writers use for one another, and that Unicode doesn't take apart.
const SAME_LETTERS: Record<string, string> = { ة: "ه", ى: "ي", ɛ: "e", ɔ: "o", ø: "o", ł: "l", ß: "ss", œ: "oe" };

/** Splits text into words without case, accents, vowel marks or punctuation, and with Western digits. */
function wordsOf(text: string): string[] {
  const plain = westernDigits(text)
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[\p{M}'’ـ]/gu, "")
    .replace(/[ةىɛɔøłßœ]/g, (letter) => SAME_LETTERS[letter] ?? letter);
  return plain.match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** What Mohamed and Muhammad have in common. */
const soundOf = (word: string) =>
  word
    .replace(/ph/g, "f")
    .replace(/[cq]/g, "k")
    .replace(/z/g, "s")
    .replace(/^[aeiouy]+/, "a")
    .replace(/(?!^)[aeiouy]/g, "")
    .replace(/(.)\1+/g, "$1");

const spaced = (words: string[]) => ` ${words.join(" ")} `;

export function indexOf<T>(item: T, { name, village, numbers }: Searchable): Entry<T> {
  const words = wordsOf(name);
  const rest = [...wordsOf(village), ...numbers.map((each) => wordsOf(each).join(""))];
  return { item, name: spaced(words), sounds: spaced(words.map(soundOf)), rest: spaced(rest) };
}

/** Says how well an entry holds a word, or gives 0. */
function matcherFor(word: string): (entry: Entry<unknown>) => number {
  const whole = ` ${word} `;
  const beginning = ` ${word}`;
  // A number is often typed without its prefix, or with a zero in place of the country code.
  const digits = word.replace(/^0+/, "");
  const isNumber = /\d/.test(word) && word.length >= SHORTEST_PART_OF_A_NUMBER;
  const part = digits.length >= SHORTEST_PART_OF_A_NUMBER ? digits : word;
  const sound = !isNumber && word.length > SHORTEST_SOUND && ` ${soundOf(word)} `;
  return ({ name, sounds, rest }) => {
    if (name.includes(whole)) return 5;
    if (rest.includes(whole)) return 4;
    if (name.includes(beginning)) return 3;
    if (rest.includes(beginning) || (isNumber && rest.includes(part))) return 2;
    return sound && sounds.includes(sound) ? 1 : 0;
  };
}

/** Gives those who match every word, best first. Equals stay in the list's order. */
export function search<T>(entries: Entry<T>[], text: string): T[] {
  const words = wordsOf(text);
  if (!words.length) return [];
  const matchers = words.map(matcherFor);
  // A number may be typed with spaces or dashes in it.
  const joined = words.length > 1 && /\d/.test(text) ? matcherFor(words.join("")) : undefined;
  const found = [];
  for (const entry of entries) {
    const scores = matchers.map((matches) => matches(entry));
    const byWords = scores.includes(0) ? 0 : scores.reduce((sum, each) => sum + each);
    const score = Math.max(byWords, (joined?.(entry) ?? 0) * (words.length + 1));
    if (score) found.push({ item: entry.item, score });
  }
  return found.sort((a, b) => b.score - a.score).map(({ item }) => item);
}
