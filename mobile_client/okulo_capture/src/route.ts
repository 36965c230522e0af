/** Which screen the address asks for. */
import { signal } from "@preact/signals";

export const route = signal(location.hash.slice(1));

export function followAddress(): void {
  route.value = location.hash.slice(1);
}

/** Leaves a screen that Back should not return to. */
export function moveOn(to: string): void {
  history.replaceState(null, "", to ? `#${to}` : location.pathname);
  followAddress();
}
