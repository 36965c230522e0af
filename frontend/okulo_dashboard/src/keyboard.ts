/** A stage key grades the highlighted eye and moves on to the next. */
export function gradeByKeyboard(form: HTMLFormElement): void {
  const eyes = [...document.querySelectorAll<HTMLElement>("[data-eye]")];
  let active = 0;
  const activate = (index: number) => {
    active = Math.min(index, eyes.length - 1);
    for (const [each, eye] of eyes.entries()) eye.classList.toggle("active", each === active);
  };
  activate(0);
  for (const [index, eye] of eyes.entries()) eye.addEventListener("pointerdown", () => activate(index), true);

  const onKey = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const key = event.key.toLowerCase();
    if (key === "enter" && !(event.target instanceof Element && event.target.closest("a, button"))) {
      form.requestSubmit();
    } else if (/^[0-4u]$/.test(key)) {
      const selector = key === "u" ? "[name$=ungradable]" : `[name$=stage][value="${key}"]`;
      eyes[active]?.querySelector<HTMLInputElement>(selector)?.click();
      activate(active + 1);
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  };
  // Captured, because the viewer has its own use for 0.
  document.addEventListener("keydown", onKey, true);
}
