/** The reading room: one case on screen, and the next one drawn behind it. */
import { ask, withToken } from "../requests";
import { Case } from "./case";
import { listenForKeys } from "./keys";

const stack = document.querySelector(".cases") as HTMLElement;
const nextUrl = stack.dataset.next;
let current = new Case(stack.querySelector("form") as HTMLFormElement);
let ahead: Promise<Case | null> = Promise.resolve(null);
let saving = false;
// Every case that this page takes is leased under the first one's ticket, so that one message gives them all back.
const firstHold = current.form.dataset.hold;
const ticket = firstHold?.match(/([^/]+)\/$/)?.[1] ?? "";

async function fetchAhead(url: string): Promise<Case | null> {
  await current.loaded;
  const response = await ask(url, withToken({ beside: current.form.dataset.visit ?? "", ticket }));
  if (response.status === 204) return null;
  stack.insertAdjacentHTML("beforeend", await response.text());
  const form = stack.lastElementChild as HTMLFormElement;
  form.inert = true;
  return new Case(form);
}

function begin(): void {
  current.begin();
  ahead = nextUrl && current.isGrading ? fetchAhead(nextUrl).catch(() => null) : Promise.resolve(null);
}

async function save(goOn: boolean): Promise<void> {
  const saved: { url: string; outcome?: string } = await (await ask(current.form.action, current.submission())).json();
  const following = goOn ? await ahead : null;
  if (!following) {
    location.assign(saved.url + location.search);
    // The page stays busy until it is replaced, so that the grades can't be sent twice.
    return new Promise(() => {});
  }
  current.end();
  current = following;
  current.form.inert = false;
  (document.getElementById("outcome") as HTMLElement).innerHTML = saved.outcome ?? "";
  history.replaceState(null, "", current.form.action + location.search);
  begin();
}

function submit(goOn: boolean): void {
  if (saving || !current.form.reportValidity()) return;
  saving = true;
  document.body.ariaBusy = "true";
  save(goOn)
    .catch((error: Error) => current.showProblem(error.message))
    .finally(() => {
      saving = false;
      document.body.ariaBusy = "false";
    });
}

const holds = () => [...stack.querySelectorAll<HTMLElement>("[data-hold]")].map((form) => form.dataset.hold ?? "");
addEventListener("okulo:used", () => {
  for (const url of holds()) ask(url, withToken()).catch(() => {});
});
addEventListener("pagehide", () => {
  if (firstHold) navigator.sendBeacon(firstHold, withToken({ release: "1" }));
});
addEventListener("pageshow", (event) => {
  // Back from the browser's cache, with a ticket that can hold nothing.
  if (event.persisted) location.reload();
});
stack.addEventListener("submit", (event) => {
  if (!event.submitter?.hasAttribute("data-save")) return;
  event.preventDefault();
  submit(true);
});
stack.addEventListener("click", (event) => {
  const button = (event.target as Element).closest<HTMLElement>("[data-help]");
  if (!button) return;
  // Or it would get the focus back, and Enter would open the help again instead of saving.
  button.blur();
  document.querySelector("dialog")?.showModal();
});
listenForKeys(() => (saving ? null : current), submit);
begin();
