/** Lays a table out as one card for each row whenever its columns don't fit, so that none is cut off. */

/** Names each cell after the headings that stand above it, while it still stands under them. */
function labelCells(table: HTMLTableElement): void {
  const headings = [...table.querySelectorAll<HTMLElement>("thead th")].map((heading) => ({
    box: heading.getBoundingClientRect(),
    text: heading.textContent.trim().replaceAll(/\s+/g, " "),
  }));
  for (const cell of table.querySelectorAll<HTMLElement>("tbody td:not([colspan])")) {
    const { left, width } = cell.getBoundingClientRect();
    const middle = left + width / 2;
    const above = headings.filter(({ box, text }) => text && box.left <= middle && middle < box.right);
    cell.dataset.label = above.map(({ text }) => text).join(" · ");
    cell.classList.toggle("blank", !cell.textContent?.trim() && !cell.children.length);
  }
}

function fit(table: HTMLTableElement, room: number): void {
  table.classList.remove("stacked");
  if (table.scrollWidth <= Math.ceil(room)) return;
  labelCells(table);
  table.classList.add("stacked");
}

export function fitTables(within: HTMLElement): void {
  for (const table of within.querySelectorAll<HTMLTableElement>("table:not(.bars)")) {
    let fittedTo = 0;
    const observer = new ResizeObserver(([holder]) => {
      const room = holder?.contentRect.width ?? 0;
      if (!table.isConnected) observer.disconnect();
      else if (room !== fittedTo) requestAnimationFrame(() => fit(table, room));
      fittedTo = room;
    });
    observer.observe(table.parentElement as HTMLElement);
  }
}
