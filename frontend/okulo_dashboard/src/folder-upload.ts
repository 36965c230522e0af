/** The Import tab's folder of camera files: it is previewed from the files' openings, and then sent a visit at a time. */

import { ask, RefusedError, withToken } from "./requests";
import { fitTables } from "./tables";

/** Enough for the EXIF date, and for the DICOM groups that name the person and the eye. */
const OPENING_BYTES = 6144;
const OPENINGS_AT_ONCE = 250;
const VISITS_AT_ONCE = 3;
/** A browser takes seconds to lay out thousands of rows, and those that need a look come first. */
const ROWS_AT_FIRST = 100;

type Fields = Record<string, string>;

interface Planned {
  /** The file's place among those chosen. */
  at: number;
  fields: Fields;
}

interface Preview {
  html: string;
  pattern: string;
  visits: Planned[][];
  /** The visits' places, in lots. Each lot is sent in full before the next begins. */
  rounds: number[][];
  batch: string;
  address: string;
}

const pathOf = (file: File) => file.webkitRelativePath || file.name;

/** A file that can't be read is still previewed by its name, and is reported when it is sent. */
const openingOf = (file: File) =>
  file
    .slice(0, OPENING_BYTES)
    .arrayBuffer()
    .catch(() => new ArrayBuffer(0));

/** Reads the openings of many files at once, which is quicker, unless one of them can't be read. */
async function openingsOf(files: File[]): Promise<{ content: Blob; lengths: number[] }> {
  const slices = files.map((file) => file.slice(0, OPENING_BYTES));
  try {
    return { content: new Blob([await new Blob(slices).arrayBuffer()]), lengths: slices.map((each) => each.size) };
  } catch {
    const openings = await Promise.all(files.map(openingOf));
    return { content: new Blob(openings), lengths: openings.map((each) => each.byteLength) };
  }
}

/** Runs a task several times at once. If any fails, it says so only when all have ended. */
async function inLanes(count: number, lane: () => Promise<void>): Promise<void> {
  const lanes = await Promise.allSettled(Array.from({ length: count }, lane));
  for (const each of lanes) if (each.status === "rejected") throw each.reason;
}

class FolderUpload {
  private files: File[] = [];
  private facts = new Blob();
  private preview: Preview | undefined;
  /** One for each of the preview's visits, whether or not it is on the page. */
  private rows: HTMLTableRowElement[] = [];
  /** The pattern that the server offered. Until the user changes it, the server goes on guessing. */
  private guessed = "";

  constructor(private readonly form: HTMLFormElement) {
    this.input("folder").addEventListener("change", () => this.work(() => this.readFolder()));
    this.input("camera").addEventListener("change", () => this.takeSavedPattern());
    this.input("pattern").addEventListener("input", () => this.show("[data-ready]", false));
    this.part("[data-try]").addEventListener("click", () => this.work(() => this.showPreview()));
    this.part("[data-save]").addEventListener("click", () => this.work(() => this.savePattern()));
    form.addEventListener("keydown", (event) => {
      // Enter in a field must never start the upload.
      if (event.key !== "Enter" || !(event.target as Element).matches("input:not([type=file])")) return;
      event.preventDefault();
      if (event.target === this.input("pattern")) this.part("[data-try]").click();
    });
    // A browser says only that the format is wrong, unless the field has a title.
    const listChoices = ({ target }: Event) => {
      if (target instanceof HTMLInputElement && target.pattern) target.title = target.pattern.replaceAll("|", ", ");
    };
    form.addEventListener("invalid", listChoices, { capture: true });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      void this.work(() => this.upload());
    });
  }

  private input(name: string): HTMLInputElement {
    return this.form.elements.namedItem(name) as HTMLInputElement;
  }

  private part<T extends HTMLElement>(selector: string): T {
    return this.form.querySelector(selector) as T;
  }

  private show(selector: string, isShown: boolean): void {
    this.part(selector).hidden = !isShown;
  }

  private get camera(): HTMLElement {
    return this.part("[name=camera] option:checked");
  }

  private get pattern(): string {
    const typed = this.input("pattern").value.trim();
    return typed === this.guessed ? "" : typed;
  }

  /** Does one thing at a time, and says what went wrong. */
  private async work(task: () => Promise<void>): Promise<void> {
    const focused = document.activeElement as HTMLElement | null;
    const stay = (leaving: Event) => leaving.preventDefault();
    addEventListener("beforeunload", stay);
    this.part<HTMLFieldSetElement>("fieldset").disabled = true;
    this.show("[data-problem]", false);
    this.part("[data-saved-note]").textContent = "";
    try {
      await task();
    } catch (error) {
      this.part("[data-problem]").textContent = (error as Error).message;
      this.show("[data-problem]", true);
      this.part("[data-problem]").scrollIntoView({ block: "nearest" });
    } finally {
      this.show("progress", false);
      this.part<HTMLFieldSetElement>("fieldset").disabled = false;
      removeEventListener("beforeunload", stay);
      focused?.focus({ preventScroll: true });
    }
  }

  private startProgress(max: number): HTMLProgressElement {
    return Object.assign(this.part<HTMLProgressElement>("progress"), { max, value: 0, hidden: false });
  }

  private async readFolder(): Promise<void> {
    for (const each of ["[data-previewed]", "[data-ready]", "[data-report]"]) this.show(each, false);
    this.preview = undefined;
    this.files = [];
    const files = [...(this.input("folder").files ?? [])].sort((one, other) => (pathOf(one) < pathOf(other) ? -1 : 1));
    if (!files.length) return;
    if (files.length > Number(this.form.dataset.most)) throw new Error(this.form.dataset.tooMany);
    const progress = this.startProgress(files.length);
    const lines: string[] = [];
    // Two lanes, so that the disk is read while the server works.
    const starts = Array.from({ length: Math.ceil(files.length / OPENINGS_AT_ONCE) }).keys();
    await inLanes(2, async () => {
      for (const number of starts) {
        const some = files.slice(number * OPENINGS_AT_ONCE, (number + 1) * OPENINGS_AT_ONCE);
        lines[number] = await this.factsOf(some);
        progress.value += some.length;
      }
    });
    this.files = files;
    this.facts = new Blob([lines.join("\n")]);
    this.input("pattern").value = this.camera.dataset.saved ?? "";
    this.guessed = "";
    await this.showPreview();
  }

  private async factsOf(files: File[]): Promise<string> {
    const { content, lengths } = await openingsOf(files);
    const listing = files.map((file, at) => [pathOf(file), file.lastModified, lengths[at]]);
    const body = withToken({ listing: JSON.stringify(listing), openings: content });
    const answer: { facts: string } = await (await ask(this.form.dataset.openings ?? "", body)).json();
    return answer.facts;
  }

  private takeSavedPattern(): void {
    const saved = this.camera.dataset.saved ?? "";
    // A pattern that was just typed is kept, so that it can be saved for this camera. Another camera's is not.
    const isAnothers = [...this.form.querySelectorAll("option")].some((each) => each.dataset.saved === this.pattern);
    if (!this.files.length || saved === this.pattern || !(saved || isAnothers)) return;
    this.input("pattern").value = saved;
    this.guessed = "";
    void this.work(() => this.showPreview());
  }

  private async showPreview(): Promise<void> {
    const pattern = this.pattern;
    const typed = new Map(this.preview?.visits.map((visit, row) => [visit[0]?.at, this.acuityFields(row)]));
    this.show("[data-ready]", false);
    this.show("[data-previewed]", true);
    const answer = await ask(this.form.dataset.preview ?? "", withToken({ facts: this.facts, pattern }));
    const preview: Preview = await answer.json();
    this.preview = preview;
    if (!pattern) this.guessed = preview.pattern;
    this.input("pattern").value = preview.pattern;
    this.draw(preview.html);
    preview.visits.forEach((visit, row) => {
      const before = typed.get(visit[0]?.at) ?? [];
      for (const [at, field] of this.acuityFields(row).entries()) field.value = before[at]?.value ?? "";
    });
    this.show("[data-report]", false);
    this.show("[data-ready]", preview.visits.length > 0);
  }

  private draw(html: string): void {
    const holder = this.part("[data-table]");
    const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
    this.rows = [...content.querySelectorAll<HTMLTableRowElement>("[data-visit]")];
    const rest = this.rows.slice(ROWS_AT_FIRST);
    for (const row of rest) row.remove();
    holder.replaceChildren(content);
    fitTables(holder);
    const showAll = holder.querySelector<HTMLElement>("[data-show-all]");
    if (!rest.length) showAll?.remove();
    showAll?.addEventListener("click", () => {
      holder.querySelector("tbody")?.append(...rest);
      showAll.remove();
      fitTables(holder);
    });
  }

  private acuityFields(row: number): HTMLInputElement[] {
    return [...(this.rows[row]?.querySelectorAll("input") ?? [])];
  }

  private async savePattern(): Promise<void> {
    const fields = { camera: this.input("camera").value, pattern: this.input("pattern").value };
    const saved: { pattern: string; message: string } = await (
      await ask(this.form.dataset.pattern ?? "", withToken(fields))
    ).json();
    this.camera.dataset.saved = saved.pattern;
    this.guessed = "";
    await this.showPreview();
    this.part("[data-saved-note]").textContent = saved.message;
  }

  private async upload(): Promise<void> {
    const preview = this.preview;
    if (!preview || this.part("[data-ready]").hidden) return;
    const common = { site: this.input("site").value, camera: this.input("camera").value, batch: preview.batch };
    this.part<HTMLAnchorElement>("[data-import]").href = preview.address;
    this.part("[data-report] ul").replaceChildren();
    for (const count of this.form.querySelectorAll("[data-count]")) count.textContent = "0";
    for (const link of this.form.querySelectorAll<HTMLElement>("[data-shown-by]")) link.hidden = true;
    this.show("[data-report]", true);
    const progress = this.startProgress(preview.visits.flat().length);
    this.part("[data-report]").scrollIntoView({ block: "nearest" });
    // The lanes share one iterator. A visit's files take turns, so that a JPEG and its DICOM are seen to be one.
    const lane = async (waiting: Iterable<number>) => {
      for (const row of waiting) {
        const acuities = Object.fromEntries(this.acuityFields(row).map((each) => [each.dataset.field, each.value]));
        for (const { at, fields } of preview.visits[row] ?? []) {
          this.count(await this.send(this.files[at] as File, { ...fields, ...common, ...acuities }));
          progress.value += 1;
        }
      }
    };
    for (const round of preview.rounds) {
      const waiting = round.values();
      await inLanes(VISITS_AT_ONCE, () => lane(waiting));
    }
  }

  /** Gives what became of a file. It throws if the server can't be reached, and Upload may then be pressed again. */
  private async send(file: File, fields: Fields): Promise<string> {
    try {
      const answer = await ask(this.form.action, withToken({ ...fields, path: pathOf(file), file }));
      return (await answer.json()).outcome;
    } catch (error) {
      const isReadable = file.size === 0 || (await openingOf(file)).byteLength > 0;
      if (isReadable && !(error instanceof RefusedError)) throw error;
      const line = Object.assign(document.createElement("li"), { dir: "auto" });
      line.textContent = `${pathOf(file)}: ${isReadable ? (error as Error).message : this.form.dataset.unreadable}`;
      this.part("[data-report] ul").append(line);
      return "refused";
    }
  }

  private count(outcome: string): void {
    const count = this.part(`[data-count="${outcome}"]`);
    count.textContent = `${Number(count.textContent) + 1}`;
    for (const link of this.form.querySelectorAll<HTMLElement>(`[data-shown-by~="${outcome}"]`)) link.hidden = false;
  }
}

export function uploadFolders(form: HTMLFormElement): void {
  new FolderUpload(form);
}
