import { ask, withToken } from "./requests";

const SIDES = { right: /(^|[^a-z])(right|od)([^a-z]|$)/i, left: /(^|[^a-z])(left|os)([^a-z]|$)/i };

function eyeNamedIn(name: string): string {
  const named = Object.entries(SIDES).filter(([, pattern]) => pattern.test(name));
  return named.length === 1 ? (named[0]?.[0] ?? "") : "";
}

export function uploadFolders(form: HTMLFormElement): void {
  const input = (name: string) => form.elements.namedItem(name) as HTMLInputElement;
  const part = <T extends HTMLElement>(selector: string) => form.querySelector(selector) as T;

  async function send(file: File): Promise<string> {
    const path = file.webkitRelativePath.split("/");
    const participant = input("by_folder").checked && path.length > 2 ? (path[1] ?? "") : "";
    const eye = input("by_name").checked ? eyeNamedIn(file.name) : "";
    const fields = { file, participant, eye, camera: input("camera").value, modified: `${file.lastModified}` };
    try {
      const answer = await ask(form.action, withToken(fields));
      return (await answer.json()).outcome;
    } catch (error) {
      const line = Object.assign(document.createElement("li"), { dir: "auto" });
      line.textContent = `${file.webkitRelativePath}: ${(error as Error).message}`;
      part("ul").append(line);
      return "refused";
    }
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const files = [...(input("folder").files ?? [])];
    const stay = (leaving: Event) => leaving.preventDefault();
    addEventListener("beforeunload", stay);
    part<HTMLButtonElement>("button").disabled = true;
    part("[data-report]").hidden = false;
    part("ul").replaceChildren();
    for (const count of form.querySelectorAll("[data-count]")) count.textContent = "0";
    const progress = Object.assign(part<HTMLProgressElement>("progress"), { max: files.length, value: 0 });
    for (const file of files) {
      const count = part(`[data-count="${await send(file)}"]`);
      count.textContent = `${Number(count.textContent) + 1}`;
      progress.value += 1;
    }
    part<HTMLButtonElement>("button").disabled = false;
    removeEventListener("beforeunload", stay);
  });
}
