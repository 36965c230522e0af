/** Whether the phone is about to fill. Chromium's estimate is invented, for privacy, so only a trial write can tell. */
import { signal } from "@preact/signals";

const ABOUT_THIRTY_VISITS = 24_000_000;
const EVERY = 15 * 60_000;

export const isShortOfRoom = signal(false);
let measuredAt = -Infinity;

export async function measureRoom(): Promise<void> {
  if (performance.now() - measuredAt < EVERY) return;
  measuredAt = performance.now();
  try {
    await (await caches.open("okulo-room")).put("/room", new Response(new Uint8Array(ABOUT_THIRTY_VISITS)));
    isShortOfRoom.value = false;
  } catch {
    isShortOfRoom.value = true;
  }
  await caches.delete("okulo-room").catch(() => {});
}
