import OpenSeadragon from "openseadragon";

export function showPhotograph(element: HTMLElement): void {
  const viewer = OpenSeadragon({
    element,
    tileSources: { type: "image", url: element.dataset.image ?? "" },
    drawer: "canvas",
    showNavigationControl: false,
    maxZoomPixelRatio: 4,
    animationTime: 0.25,
    visibilityRatio: 0.8,
  });
  viewer.addHandler("tile-drawn", () => element.classList.add("shown"));
  viewer.addHandler("open-failed", () => element.classList.add("failed"));
  viewer.addHandler("open", () => {
    if (!element.dataset.heatMap) return;
    const overlay = Object.assign(new Image(), { src: element.dataset.heatMap, alt: "", className: "heat-map" });
    viewer.addOverlay({ element: overlay, location: viewer.world.getItemAt(0).getBounds() });
  });
}
