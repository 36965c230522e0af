/** The reading room: one case on screen, and the next one drawn behind it. */
import { RefusedError, SignedOutError, send, signInAddress, withToken } from "../requests";
import { Case } from "./case";
import { listenForKeys } from "./keys";

/** How long a request may take before the reader gets the page back. Saving again is always safe. */
const PATIENCE = 10_000;
const OTHER_READER = 401;
/** The link that helps after a refusal, by its status. */
const WAYS_ON: Record<number, "sign-in" | "reopen"> = { [OTHER_READER]: "sign-in", 409: "reopen" };

/** The server's answer to a case's grades. */
interface Answer {
  /** Where to go, if not to the next case. */
  url: string;
  /** The line that says what happens to the person, in HTML. */
  outcome?: string;
  /** Why the reader must look again before her grades can be final. */
  second_look?: string;
}

const stack = document.querySelector(".cases") as HTMLElement;
const nextUrl = stack.dataset.next;
let current = new Case(stack.querySelector("form") as HTMLFormElement);
let ahead: Promise<Case | null> = Promise.resolve(null);
let saving = false;
// Every case that this page takes is leased under the first one's ticket, so that one message gives them all back.
const firstHold = current.form.dataset.hold;
const ticket = firstHold?.match(/([^/]+)\/$/)?.[1] ?? "";
const reader = current.control("reader")?.value ?? "";

const pause = (milliseconds: number) => new Promise<null>((resolve) => setTimeout(resolve, milliseconds, null));

async function fetchAhead(url: string): Promise<Case | null> {
  await Promise.race([current.loaded, pause(PATIENCE)]);
  const fields = withToken({ beside: current.form.dataset.visit ?? "", ticket });
  const response = await send(url, fields, AbortSignal.timeout(PATIENCE));
  if (response.status === 204) return null;
  stack.insertAdjacentHTML("beforeend", await response.text());
  const form = stack.lastElementChild as HTMLFormElement;
  form.inert = true;
  return new Case(form);
}

function lookAhead(): void {
  ahead = nextUrl && firstHold ? fetchAhead(nextUrl).catch(() => null) : Promise.resolve(null);
}

/** Asks whether an urgent case has arrived since the next one was fetched. */
async function isOvertaken(): Promise<boolean> {
  const url = stack.querySelector<HTMLElement>(".case[inert]")?.dataset.overtaken;
  if (!url) return false;
  const response = await send(url + location.search, undefined, AbortSignal.timeout(PATIENCE));
  return (await response.json()).overtaken;
}

async function save(goOn: boolean): Promise<void> {
  const fields = current.submission();
  const overtaken = isOvertaken().catch(() => false);
  const sending = send(current.form.action, fields, AbortSignal.timeout(PATIENCE));
  // The draft must be safe before a failure sends the reader away to sign in.
  await Promise.allSettled([current.draft.keep(), sending]);
  const response = await sending;
  const answer: Answer = await response.json();
  if (answer.second_look) {
    // A blind page has nothing of the model's on it, so the second look needs a new one.
    if (!current.secondLook.ask(answer.second_look)) await leaveFor(answer.url);
    return;
  }
  const discarding = current.draft.discard().catch(console.warn);
  (document.getElementById("outcome") as HTMLElement).innerHTML = answer.outcome ?? "";
  if (goOn && (await overtaken)) {
    (await ahead)?.end();
    lookAhead();
  }
  const following = goOn ? await ahead : null;
  if (!following) {
    await discarding;
    return leaveFor(answer.url);
  }
  current.end();
  current = following;
  current.form.inert = false;
  history.replaceState(null, "", current.form.action + location.search);
  void current.begin();
  lookAhead();
}

/** The page stays busy while it is being replaced, but not for ever. */
async function leaveFor(url: string): Promise<void> {
  location.assign(url + location.search);
  await pause(PATIENCE);
}

function explain(error: unknown): void {
  if (error instanceof SignedOutError) current.showProblem(stack.dataset.signedOut ?? "", "sign-in");
  else if (!(error instanceof RefusedError)) current.showProblem(stack.dataset.noAnswer ?? "");
  else current.showProblem(error.message, WAYS_ON[error.status]);
}

function submit(goOn: boolean): void {
  if (saving || !current.checkAllSeen()) return;
  current.showProblem(current.secondLook.reminder);
  if (current.secondLook.reminder) return;
  saving = true;
  document.body.ariaBusy = "true";
  save(goOn)
    .catch(explain)
    .finally(() => {
      saving = false;
      document.body.ariaBusy = "false";
    });
}

addEventListener("okulo:used", () => {
  for (const form of stack.querySelectorAll<HTMLElement>("[data-hold]")) {
    send(form.dataset.hold ?? "", withToken({ reader })).catch((error) => {
      // The page and its note are not for whoever has signed in since.
      if (error instanceof RefusedError && error.status === OTHER_READER) location.assign(signInAddress());
    });
  }
});
addEventListener("pagehide", () => {
  if (firstHold) navigator.sendBeacon(firstHold, withToken({ release: "1", reader }));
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
  const target = event.target as Element;
  if (target.closest("[data-start-again]")) void current.draft.discard().then(() => location.reload());
  if (target.closest("[data-help]")) document.querySelector("dialog")?.showModal();
});
stack.addEventListener("mousedown", (event) => {
  // A button that kept the focus would be pressed again by the Enter that is meant to save.
  if ((event.target as Element).closest("button[type=button], summary")) event.preventDefault();
});
listenForKeys(() => (saving ? null : current), submit);
void current.begin();
lookAhead();
