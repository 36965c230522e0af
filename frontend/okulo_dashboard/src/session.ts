import { ask, withToken } from "./requests";

const EVERY = 30_000;

/** Keeps a session alive while someone uses the page, and takes the page away once the session has ended. */
export function watchSession(url: string): void {
  let used = false;
  for (const kind of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(kind, () => (used = true), { capture: true, passive: true });
  }
  setInterval(() => {
    if (used) dispatchEvent(new Event("okulo:used"));
    ask(url, used ? withToken() : undefined).catch(() => {});
    used = false;
  }, EVERY);
}
