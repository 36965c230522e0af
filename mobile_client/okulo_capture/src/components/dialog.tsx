/** The one dialog that may cover the screen. It is held here, so that it comes back when the app is unlocked. */
import { signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../language.ts";
import { problem } from "./actions.ts";
import { Problem } from "./controls.tsx";

export const dialog = signal<() => VNode>();

export function openDialog(draw: () => VNode): void {
  dialog.value = draw;
}

export function closeDialog(): void {
  dialog.value = undefined;
  problem.value = "";
}

export function Dialog(given: { label: string; class?: string; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => element.current?.showModal(), []);
  return (
    <dialog ref={element} class={`full ${given.class ?? ""}`} aria-label={given.label} onClose={closeDialog}>
      {given.children}
      <Problem />
    </dialog>
  );
}

export const DialogHeading = ({ children }: { children: ComponentChildren }) => (
  <div class="row">
    {children}
    <button type="button" class="quiet" onClick={closeDialog}>
      {t("Close")}
    </button>
  </div>
);
