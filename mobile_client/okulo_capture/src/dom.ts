type Child = Node | string | false | null | undefined;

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

export function showProblem(error: unknown): void {
  const problem = document.getElementById("problem");
  if (!problem) return;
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

export const field = (label: string, input: HTMLElement) => h("label", { className: "field" }, label, input);
export const backLink = () => h("a", { href: "#", className: "back" }, "‹ All visits");
