/** Reading a QR code with the camera, or from a picture that was shared. */
import { useEffect } from "preact/hooks";
import decodeQR from "qr/decode.js";
import { t } from "../language.ts";
import { chooseFile, showProblem } from "./actions.ts";
import { closeDialog, Dialog, DialogHeading, openDialog } from "./dialog.tsx";
import { useCamera } from "./hooks.ts";

const LOOK_EVERY = 150;
const LONGEST_SIDE = 2000;

/** Takes the text of a code, and throws if it is not the kind that is wanted. */
type Reader = (text: string) => void;

function textIn(source: CanvasImageSource, width: number, height: number, timeLimit: number): string | undefined {
  const scale = Math.min(1, LONGEST_SIDE / Math.max(width, height));
  try {
    const canvas = new OffscreenCanvas(width * scale, height * scale);
    const context = canvas.getContext("2d", { willReadFrequently: true }) as OffscreenCanvasRenderingContext2D;
    context.drawImage(source, 0, 0, canvas.width, canvas.height);
    return decodeQR(context.getImageData(0, 0, canvas.width, canvas.height), { effort: Infinity, timeLimit });
  } catch {
    return undefined;
  }
}

function Scanner({ read }: { read: Reader }) {
  const { video, track } = useCamera(1280, 960);
  useEffect(() => {
    const look = () => {
      const frame = video.current;
      const text = track && frame && textIn(frame, frame.videoWidth, frame.videoHeight, 30);
      try {
        if (text) read(text);
      } catch (error) {
        showProblem(error);
      }
    };
    const timer = setInterval(look, LOOK_EVERY);
    return () => clearInterval(timer);
  }, [track, video, read]);
  const readFile = async (file: File) => {
    const picture = await createImageBitmap(file).catch(() => undefined);
    const text = picture && textIn(picture, picture.width, picture.height, 1000);
    if (!text) throw new Error(t("No QR code could be read in that picture."));
    read(text);
  };
  return (
    <Dialog label={t("Scan a QR code")}>
      <DialogHeading>
        <h2>{t("Scan a QR code")}</h2>
      </DialogHeading>
      <video ref={video} muted autoplay playsInline />
      <button type="button" onClick={() => chooseFile(readFile)}>
        {t("Choose a file")}
      </button>
    </Dialog>
  );
}

export function ScanButton({ read }: { read: Reader }) {
  const readAndClose = (text: string) => {
    read(text);
    closeDialog();
  };
  return (
    <button type="button" onClick={() => openDialog(() => <Scanner read={readAndClose} />)}>
      {t("Scan a QR code")}
    </button>
  );
}
