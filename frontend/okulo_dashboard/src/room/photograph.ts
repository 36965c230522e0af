import OpenSeadragon from "openseadragon";

/** Its place is in fractions of the image's width and height. */
export interface Mark {
  capture: string;
  x: number;
  y: number;
  note: string;
  /** The slice of an OCT volume that it is on, counted from 0. A mark without one shows on every slice. */
  slice?: number | null;
}

/** An image counts as in view once this much of it is on the screen. */
const SHARE_IN_VIEW = 0.5;

/** One image in its viewer, with the layers that lie over it. */
export class Photograph {
  readonly capture: string | undefined;
  readonly figure: HTMLElement;
  readonly eye: HTMLElement;
  /** Stretched over the image, so that whatever is put in it can be placed by percentages. */
  private readonly sheet = Object.assign(document.createElement("div"), { className: "sheet" });
  private readonly layers = new Map<string, HTMLImageElement>();
  private readonly slices: HTMLInputElement | null;
  private viewer: OpenSeadragon.Viewer | undefined;
  private opened: Promise<void> | undefined;
  private pointer: OpenSeadragon.Point | undefined;
  /** Kept here, since the viewer holds no image while the next slice is on its way. */
  private bounds = new OpenSeadragon.Rect(0, 0, 1, 1);
  private wasUncovered = false;

  constructor(readonly element: HTMLElement) {
    this.capture = element.dataset.capture;
    this.figure = element.closest("figure") as HTMLElement;
    this.eye = element.closest(".eye") as HTMLElement;
    this.slices = this.figure.querySelector("[data-slices]");
    this.slices?.addEventListener("input", () => this.showSlice());
    this.figure.querySelector("[data-uncover]")?.addEventListener("click", () => this.uncover());
    element.addEventListener("pointermove", (event) => {
      const { left, top } = element.getBoundingClientRect();
      this.pointer = new OpenSeadragon.Point(event.clientX - left, event.clientY - top);
    });
    element.addEventListener("pointerleave", () => (this.pointer = undefined));
    const marks: (Mark & { number: number })[] = JSON.parse(element.dataset.marks ?? "[]");
    for (const mark of marks) this.addMark(mark, `${mark.number}`);
    const landmarks: Record<string, [number, number]> = JSON.parse(element.dataset.landmarks ?? "{}");
    for (const [name, [x, y]] of Object.entries(landmarks)) this.pin(`landmark ${name}`, x, y, "");
  }

  get isShown(): boolean {
    return this.element.classList.contains("shown");
  }

  /** Whether it won't appear by waiting: it could not be fetched, or the reader has left it covered. */
  get hasFailed(): boolean {
    return this.element.matches(".failed, .covered");
  }

  get isScan(): boolean {
    return this.figure.classList.contains("scan");
  }

  /** Whether its place is on the screen: not put away behind another image, nor scrolled out of sight. */
  get isInView(): boolean {
    const place = (this.element.matches(".covered") ? this.figure : this.element).getBoundingClientRect();
    const page = (this.element.closest(".case") as HTMLElement).getBoundingClientRect();
    const height = Math.min(place.bottom, page.bottom, innerHeight) - Math.max(place.top, page.top, 0);
    return place.height > 0 && height >= SHARE_IN_VIEW * Math.min(place.height, page.height, innerHeight);
  }

  /** The slice on screen, if this is a volume. */
  get slice(): number | null {
    return this.slices?.valueAsNumber ?? null;
  }

  private uncover(): void {
    this.element.classList.remove("covered");
    this.wasUncovered = true;
    void this.open();
  }

  /** Resolves once the image is drawn, or has failed. A covered picture is not even fetched. */
  open(): Promise<void> {
    if (this.element.matches(".covered")) return Promise.resolve();
    this.opened ??= new Promise((resolve) => {
      const viewer = OpenSeadragon({
        element: this.element,
        tileSources: this.source(),
        drawer: "canvas",
        showNavigationControl: false,
        keyboardNavEnabled: false,
        tabIndex: -1,
        preserveViewport: true,
        maxZoomPixelRatio: 4,
        animationTime: 0.2,
        visibilityRatio: 0.8,
        gestureSettingsMouse: { clickToZoom: false },
      });
      const settle = (state: string) => () => {
        this.element.classList.remove("shown", "failed");
        this.element.classList.add(state);
        resolve();
      };
      viewer.addHandler("tile-drawn", () => this.isShown || settle("shown")());
      viewer.addHandler("open-failed", settle("failed"));
      viewer.addHandler("open", () => {
        this.bounds = viewer.world.getItemAt(0).getBounds();
        viewer.addOverlay({ element: this.sheet, location: this.bounds });
      });
      // A viewer that changes shape keeps its width, which would hide the top and bottom of a whole retina.
      let wasWhole = true;
      const isWhole = () => viewer.viewport.getZoom() < 1.02 * viewer.viewport.getHomeZoom();
      viewer.addHandler("animation-finish", () => (wasWhole = isWhole()));
      viewer.addHandler("after-resize", () => wasWhole && queueMicrotask(() => this.fit()));
      this.viewer = viewer;
    });
    return this.opened;
  }

  close(): void {
    this.viewer?.destroy();
  }

  showLayers(heat: boolean, lesions: boolean): void {
    const { heatMap, slice } = this.element.dataset;
    // A volume's heat map is of its worst slice.
    if (heatMap) this.showLayer(heatMap, heat && (this.slices?.value ?? slice) === slice, "heat-map");
    for (const box of this.figure.querySelectorAll<HTMLInputElement>("[data-layer]")) {
      this.showLayer(box.dataset.layer ?? "", lesions && box.checked, "");
    }
  }

  zoom(by: number): void {
    this.viewer?.viewport.zoomBy(by).applyConstraints();
  }

  pan(x: number, y: number): void {
    const viewport = this.viewer?.viewport;
    viewport?.panBy(new OpenSeadragon.Point(x, y).times(viewport.getBounds().width / 5)).applyConstraints();
  }

  fit(): void {
    this.viewer?.viewport.goHome(true);
  }

  stepSlice(by: number): void {
    this.goToSlice((this.slice ?? 0) + by);
  }

  goToSlice(slice: number): void {
    if (!this.slices) return;
    this.slices.valueAsNumber = slice;
    this.slices.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** Picks the next answer to the question of which eye this is, where the page asks it. */
  cycleSide(): void {
    const sides = [...this.figure.querySelectorAll<HTMLInputElement>(".which-side input")];
    sides[(sides.findIndex((each) => each.checked) + 1) % sides.length]?.click();
  }

  private showSlice(): void {
    this.viewer?.open({ tileSource: this.source() });
    (this.figure.querySelector("[data-slice-number]") as HTMLElement).textContent = `${(this.slice ?? 0) + 1}`;
    this.showMarksOfSlice();
  }

  private showMarksOfSlice(): void {
    for (const pin of this.sheet.querySelectorAll<HTMLElement>("[data-slice]")) {
      pin.hidden = Number(pin.dataset.slice) !== this.slice;
    }
  }

  get isPointedAt(): boolean {
    return Boolean(this.pointer);
  }

  /** Under the pointer, or else the middle of the view. */
  spot(): { x: number; y: number } {
    const viewport = this.viewer?.viewport as OpenSeadragon.Viewport;
    const point = this.pointer ? viewport.pointFromPixel(this.pointer) : viewport.getCenter();
    const within = (share: number) => Math.min(1, Math.max(0, share));
    return { x: within(point.x / this.bounds.width), y: within(point.y / this.bounds.height) };
  }

  /** Returns what takes it away again. */
  addMark(mark: Mark, label: string): () => void {
    const pin = this.pin("mark", mark.x, mark.y, label);
    if (this.slices && typeof mark.slice === "number") pin.dataset.slice = `${mark.slice}`;
    this.showMarksOfSlice();
    return () => pin.remove();
  }

  private pin(className: string, x: number, y: number, label: string): HTMLElement {
    const pin = Object.assign(document.createElement("span"), { className });
    pin.dataset.label = label;
    Object.assign(pin.style, { left: `${100 * x}%`, top: `${100 * y}%` });
    this.sheet.append(pin);
    return pin;
  }

  private showLayer(src: string, shown: boolean, className: string): void {
    if (shown && !this.layers.has(src)) {
      const layer = Object.assign(new Image(), { src, alt: "", className });
      this.layers.set(src, layer);
      this.sheet.prepend(layer);
    }
    this.layers.get(src)?.toggleAttribute("hidden", !shown);
  }

  private source() {
    const query = `slice=${this.slice ?? 0}${this.wasUncovered ? "&uncover" : ""}`;
    return { type: "image", url: `${this.element.dataset.image}?${query}` };
  }
}
