/** Small copies of photographs, by which a worker can see what is where. */
import { request } from "../api.ts";
import { THREE_DAYS } from "../storage/expiry.ts";
import { dropPrivate, keepPrivately, readPrivate } from "../storage/private.ts";
import type { Photograph, Session } from "../types.ts";

const WIDTH = 320;

const nameOf = (photograph: string) => `thumbnail/${photograph}`;
const keep = (photograph: string, small: Blob) => keepPrivately(nameOf(photograph), small, Date.now() + THREE_DAYS);

export async function makeThumbnail(photograph: string, image: Blob): Promise<void> {
  const bitmap = await createImageBitmap(image, { resizeWidth: WIDTH, resizeQuality: "medium" });
  const canvas = new OffscreenCanvas(WIDTH, Math.ceil((WIDTH * bitmap.height) / bitmap.width));
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  await keep(photograph, await canvas.convertToBlob({ type: "image/jpeg", quality: 0.8 }));
}

/** Gives the phone's own, or else the server's, or nothing. */
export async function thumbnailOf(session: Session, { id, checkedByServer }: Photograph): Promise<Blob | undefined> {
  const own = await readPrivate(nameOf(id));
  if (own || !checkedByServer) return own;
  return request("GET", `captures/${id}/thumbnail/`, session.token)
    .then((response) => response.blob())
    .catch(() => undefined);
}

export const dropThumbnail = (photograph: string) => dropPrivate(nameOf(photograph));
