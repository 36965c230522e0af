/** The small parts that every screen is made of. */
import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { applyLanguage, LANGUAGES, language, t } from "../language.ts";
import type { Line } from "../visits/words.ts";
import { action, problem } from "./actions.ts";

export function Button(given: {
  onTap: () => unknown;
  class?: string;
  disabled?: boolean;
  children: ComponentChildren;
}) {
  const { onTap, ...others } = given;
  return <button type="button" onClick={action(onTap)} {...others} />;
}

/** Never autocompleted, since the browser would keep what is typed in clear. */
export const Form = ({ onSubmit, children }: { onSubmit: () => unknown; children: ComponentChildren }) => (
  <form onSubmit={action(onSubmit)} autocomplete="off">
    {children}
  </form>
);

export interface Bound<Value = string> {
  label: string;
  value: Value;
  onValue: (value: Value) => void;
}

type TextOptions = Omit<InputHTMLAttributes<HTMLInputElement>, "value" | "role" | "list">;

export function Text({ label, value, onValue, autofocus, ...options }: Bound & TextOptions) {
  const box = useRef<HTMLInputElement>(null);
  // The attribute works only once for each page.
  useLayoutEffect(() => void (autofocus && box.current?.focus()), []);
  return (
    <label class="field">
      <span>{label}</span>
      <input {...(options as object)} ref={box} value={value} onInput={(event) => onValue(event.currentTarget.value)} />
    </label>
  );
}

export const Choice = ({ label, value, onValue, options }: Bound & { options: Record<string, string> }) => (
  <label class="field">
    <span>{label}</span>
    <select value={value} onChange={(event) => onValue(event.currentTarget.value)}>
      {Object.entries(options).map(([name, text]) => (
        <option key={name} value={name}>
          {text}
        </option>
      ))}
    </select>
  </label>
);

export const Tick = ({ label, value, onValue, required }: Bound<boolean> & { required?: boolean }) => (
  <label class="check card">
    <input
      type="checkbox"
      checked={value}
      required={required}
      onChange={(event) => onValue(event.currentTarget.checked)}
    />
    {label}
  </label>
);

export const optionsOf = (items: { id: string; name: string }[]): Record<string, string> => ({
  "": t("Not stated"),
  ...Object.fromEntries(items.map(({ id, name }) => [id, name])),
});

export const LanguageChoice = () => (
  <Choice label={t("Language")} options={LANGUAGES} value={language()} onValue={applyLanguage} />
);

export const Status = ({ tone, text }: Line) => <p class={`status ${tone}`}>{text}</p>;
export const Lines = ({ lines }: { lines: Line[] }) => lines.map((line) => <Status key={line.text} {...line} />);

export const BackLink = ({ to = "", text = t("All visits") }: { to?: string; text?: string }) => (
  <a href={`#${to}`} class="back">
    {text}
  </a>
);

export const Problem = () =>
  problem.value ? (
    <p id="problem" role="alert">
      {problem.value}
    </p>
  ) : null;
