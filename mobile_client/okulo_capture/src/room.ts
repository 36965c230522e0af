/** Whether the phone is about to fill. Chromium's estimate is invented, for privacy, so only a trial write can tell. */
const ABOUT_THIRTY_VISITS = 24_000_000;
const EVERY = 15 * 60_000;

export const room = { isShort: false };
let measuredAt = -Infinity;

/** Returns whether the answer has changed. */
export async function measureRoom(): Promise<boolean> {
  if (performance.now() - measuredAt < EVERY) return false;
  measuredAt = performance.now();
  const wasShort = room.isShort;
  try {
    await (await caches.open("okulo-room")).put("/room", new Response(new Uint8Array(ABOUT_THIRTY_VISITS)));
    room.isShort = false;
  } catch {
    room.isShort = true;
  }
  await caches.delete("okulo-room").catch(() => {});
  return room.isShort !== wasShort;
}
