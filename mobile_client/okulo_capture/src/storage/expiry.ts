/** When names and thumbnails are to be deleted. */

export const THREE_DAYS = 72 * 3_600_000;
const CLOCK_CORRECTION = 3_600_000;

/** Putting the clock back gains no time: what seems to come from the future has expired too. */
export const hasExpired = (savedAt: number, expiresAt: number, now: number) =>
  now >= expiresAt || now < savedAt - CLOCK_CORRECTION;
