import { t } from "./language";

export type Child = Node | string | false | null | undefined;

/** Children are appended as nodes or text, never parsed, so what people type stays text. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return element;
}

export function show(...children: Child[]): void {
  document.querySelector("main")?.replaceWith(h("main", {}, ...children));
}

const problem = h("p", { id: "problem", role: "alert", hidden: true });

export function showProblem(error: unknown): void {
  // An open dialog covers the page.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(problem);
  problem.textContent = error instanceof Error ? error.message : "";
  problem.hidden = !error;
}

let busy = false;

/** Runs one action at a time, so a double tap can't save twice, and shows what went wrong. */
export function action(work: () => Promise<unknown>): (event: Event) => Promise<void> {
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    document.body.ariaBusy = "true";
    showProblem(null);
    await work().catch(showProblem);
    busy = false;
    document.body.ariaBusy = "false";
  };
}

export function openDialog(className: string, label: string, ...children: Child[]): HTMLDialogElement {
  const dialog = h("dialog", { className, ariaLabel: label }, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function choice(options: Record<string, string>, chosen = ""): HTMLSelectElement {
  return h(
    "select",
    {},
    ...Object.entries(options).map(([value, text]) => new Option(text, value, false, value === chosen)),
  );
}

export const button = (text: string, work: () => Promise<unknown>, className = "") =>
  h("button", { type: "button", className, onclick: action(work) }, text);
export const status = (tone: string, text: string) => h("p", { className: `status ${tone}` }, text);
export const field = (label: string, input: HTMLElement) =>
  h("label", { className: "field" }, h("span", {}, label), input);
export const backLink = () => h("a", { href: "#", className: "back" }, t("All visits"));
