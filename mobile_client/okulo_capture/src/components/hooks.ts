/** Things that a component holds for as long as it is on the screen. */
import { useEffect, useRef, useState } from "preact/hooks";
import { t } from "../language.ts";
import { showProblem } from "./actions.ts";

/** Gives an address for a picture once it has loaded, and frees it afterwards. */
export function usePicture(load: () => Promise<Blob | undefined>, dependencies: unknown[]): string | undefined {
  const [address, setAddress] = useState<string>();
  useEffect(() => {
    const made = load().then(
      (picture) => picture && URL.createObjectURL(picture),
      () => undefined,
    );
    let isWanted = true;
    void made.then((url) => isWanted && setAddress(url));
    return () => {
      isWanted = false;
      void made.then((url) => url && URL.revokeObjectURL(url));
    };
  }, dependencies);
  return address;
}

/** Plays the rear camera in a dialog's video. `track` is given once pictures are coming. */
export function useCamera(width: number, height: number) {
  const video = useRef<HTMLVideoElement>(null);
  const [track, setTrack] = useState<MediaStreamTrack>();
  useEffect(() => {
    let isWanted = true;
    const wishes = { facingMode: "environment", width: { ideal: width }, height: { ideal: height } };
    const opening = navigator.mediaDevices.getUserMedia({ video: wishes });
    const play = async (stream: MediaStream) => {
      if (!video.current) return;
      video.current.srcObject = stream;
      await video.current.play();
      setTrack(stream.getVideoTracks()[0]);
    };
    opening.then(play).catch((cause) => {
      if (isWanted)
        showProblem(new Error(t("The camera can't be opened. Allow it in the browser, or choose a file."), { cause }));
    });
    return () => {
      isWanted = false;
      void opening.then((stream) => stream.getVideoTracks()[0]?.stop()).catch(() => {});
    };
  }, [width, height]);
  return { video, track };
}
