/** Sends the forms of a list's items without leaving the page, so that whoever works down it keeps their place. */
import { ask } from "./requests";

async function replaceItem(form: HTMLFormElement, item: HTMLElement, fields: FormData): Promise<void> {
  const answer = document.createElement("template");
  answer.innerHTML = await (await ask(form.getAttribute("action") ?? "", fields)).text();
  const replacement = answer.content.firstElementChild as HTMLElement;
  // Were it to shrink, the next person's buttons would move up under the second half of a double click.
  replacement.style.minHeight = `${item.offsetHeight}px`;
  item.replaceWith(replacement);
  replacement.focus({ preventScroll: true });
}

function showProblem(item: HTMLElement, message: string): void {
  const problem = Object.assign(document.createElement("p"), { className: "notice error", textContent: message });
  problem.role = "alert";
  item.append(problem);
}

export function sendInPlace(event: SubmitEvent): void {
  const form = event.target as HTMLFormElement;
  const item = form.closest("li");
  if (!item || !("inPlace" in form.dataset)) return;
  event.preventDefault();
  if (item.ariaBusy === "true") return;
  item.ariaBusy = "true";
  item.querySelector("[role=alert]")?.remove();
  replaceItem(form, item, new FormData(form, event.submitter))
    .catch((error: Error) => showProblem(item, error.message))
    .finally(() => (item.ariaBusy = "false"));
}
