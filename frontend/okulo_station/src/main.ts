import "../../okulo_dashboard/src/base.css";
import "./station.css";

const pause = (milliseconds: number) => new Promise((done) => setTimeout(done, milliseconds));
const regions = (page: Document) => page.querySelectorAll<HTMLElement>("[data-live]");
const shown = new Map([...regions(document)].map((region) => [region.id, region.innerHTML]));
const filter = document.querySelector<HTMLInputElement>("[data-filter]");
let isPressed = false;

const plain = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function narrowList(): void {
  const words = plain(filter?.value ?? "").split(/\s+/);
  for (const row of document.querySelectorAll<HTMLElement>("[data-sought]")) {
    row.hidden = !words.every((word) => plain(row.dataset.sought ?? "").includes(word));
  }
}

async function get(address: string): Promise<string> {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

/** Replaces the parts of the page that have changed. No field is among them, so nothing typed is lost. */
async function refresh(): Promise<string> {
  const page = new DOMParser().parseFromString(await get(location.href), "text/html");
  // A button that is replaced between press and release is never clicked.
  while (isPressed) await pause(50);
  const focused = document.activeElement?.id;
  for (const { id, innerHTML } of regions(page)) {
    const region = document.getElementById(id);
    if (region && shown.get(id) !== innerHTML) region.innerHTML = innerHTML;
    shown.set(id, innerHTML);
  }
  if (focused && document.activeElement === document.body) document.getElementById(focused)?.focus();
  narrowList();
  return page.body.dataset.seen ?? "";
}

/** Asks to be told of the next change, for as long as the page is in view. */
async function keepLive(changes: string, seen: string): Promise<void> {
  for (;;) {
    try {
      if (!document.hidden) {
        await get(`${changes}?seen=${seen}`);
        seen = await refresh();
        document.body.classList.remove("stopped");
      }
      await pause(100);
    } catch {
      document.body.classList.add("stopped");
      seen = "";
      await pause(1000);
    }
  }
}

addEventListener("pointerdown", () => {
  isPressed = true;
  // A list that drops down, or a dialog, can swallow the release.
  setTimeout(() => (isPressed = false), 400);
});
addEventListener("click", (event) => {
  const target = event.target as Element;
  const question = target.closest<HTMLElement>("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  if (target.closest("[data-print]")) print();
});
// A result that leaves out what was typed and not saved must not be printed or left unawares.
let isUnsaved = false;
document.querySelector("[data-warn-unsaved]")?.addEventListener("input", () => {
  isUnsaved = true;
  document.querySelector("[data-saved]")?.remove();
});
addEventListener("submit", () => (isUnsaved = false));
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
filter?.addEventListener("input", narrowList);
document.querySelector(".errorlist")?.scrollIntoView({ block: "center" });
const { changes, seen } = document.body.dataset;
if (changes) keepLive(changes, seen ?? "");
if (document.querySelector(".slip")) print();
