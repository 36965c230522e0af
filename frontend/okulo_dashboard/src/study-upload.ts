/** Sends a study's folder: its listing first, and then only the files that the server lacks. */

import { ask, RefusedError, withToken } from "./requests";

const AT_ONCE = 2;
const PAUSE = 5_000;
const BUSY = [429, 502, 503, 504];

interface Answer {
  wanted: string[];
  ignored: string[];
}

export function uploadStudy(form: HTMLFormElement): void {
  const part = <T extends HTMLElement>(selector: string) => form.querySelector(selector) as T;
  const chooser = part<HTMLInputElement>("[type=file]");
  const bar = part<HTMLProgressElement>("progress");

  function note(list: string, text: string): void {
    part(list).append(Object.assign(document.createElement("li"), { dir: "auto", textContent: text }));
    part(list).closest("[hidden]")?.removeAttribute("hidden");
  }

  /** Waits out a lost connection or a busy server, however long that takes. */
  async function post(url: string, fields: Record<string, string | Blob>): Promise<Response> {
    while (true) {
      try {
        return await ask(url, withToken(fields));
      } catch (error) {
        if (error instanceof RefusedError && !BUSY.includes(error.status)) throw error;
        part("[data-paused]").hidden = false;
        await new Promise((resolve) => setTimeout(resolve, PAUSE));
        part("[data-paused]").hidden = true;
      }
    }
  }

  async function wantedOf(files: File[]): Promise<File[]> {
    const wanted = new Set<string>();
    const step = Number(form.dataset.listedAtOnce);
    for (let start = 0; start < files.length; start += step) {
      const sizes = files.slice(start, start + step).map((file) => [file.webkitRelativePath, file.size]);
      const listing = new Blob([JSON.stringify(Object.fromEntries(sizes))]);
      const answer: Answer = await (await post(form.dataset.folder ?? "", { listing })).json();
      for (const path of answer.wanted) wanted.add(path);
      for (const path of answer.ignored) note("[data-ignored]", path);
    }
    return files.filter((file) => wanted.has(file.webkitRelativePath));
  }

  async function sendOne(file: File): Promise<void> {
    try {
      if (file.size > Number(form.dataset.largest)) throw new Error(form.dataset.tooLarge);
      // Read first, since a file that has gone from the disk would otherwise pass for a lost connection.
      const content = new Blob([await file.arrayBuffer()]);
      await post(form.dataset.file ?? "", { path: file.webkitRelativePath, file: content });
    } catch (error) {
      note("[data-refused]", `${file.webkitRelativePath}: ${(error as Error).message}`);
    }
    bar.value += 1;
  }

  async function sendAll(files: File[]): Promise<void> {
    bar.removeAttribute("value");
    const queue = await wantedOf(files);
    Object.assign(bar, { max: Math.max(queue.length, 1), value: queue.length ? 0 : 1 });
    const next = queue.values();
    const sender = async () => {
      for (const file of next) await sendOne(file);
    };
    await Promise.all(Array.from({ length: AT_ONCE }, sender));
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const stay = (leaving: Event) => leaving.preventDefault();
    addEventListener("beforeunload", stay);
    part<HTMLButtonElement>("button").disabled = true;
    part("[data-done]").hidden = true;
    for (const list of form.querySelectorAll("ul")) list.replaceChildren();
    bar.hidden = false;
    try {
      await sendAll([...(chooser.files ?? [])]);
    } catch (error) {
      note("[data-refused]", (error as Error).message);
    }
    bar.hidden = true;
    part<HTMLButtonElement>("button").disabled = false;
    removeEventListener("beforeunload", stay);
    if (form.querySelector("li")) part("[data-done]").hidden = false;
    else location.assign(location.pathname);
  });
}
