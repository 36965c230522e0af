/** Noticing a file that was chosen before, since in a gallery the last person's eye looks like anyone's. */
import { sha256 } from "../seal.ts";
import type { Photograph, Visit } from "../types.ts";

const SAMPLE_BYTES = 256 * 1024;

/** Reads only the middle of a file, which may be huge, and whose ends may be a black border. */
export async function fingerprintOf(file: Blob): Promise<string> {
  const start = Math.max(0, Math.floor((file.size - SAMPLE_BYTES) / 2));
  const middle = await file.slice(start, start + SAMPLE_BYTES).arrayBuffer();
  return `${file.size}-${await sha256(new Uint8Array(middle))}`;
}

/** Lists where a file is kept already. A frame from the camera has no fingerprint, and is never a repeat. */
export function usesOf(fingerprint: string | undefined, visits: Visit[]): { visit: Visit; photograph: Photograph }[] {
  if (!fingerprint) return [];
  return visits.flatMap((visit) =>
    visit.photographs.filter((each) => each.fingerprint === fingerprint).map((photograph) => ({ visit, photograph })),
  );
}
