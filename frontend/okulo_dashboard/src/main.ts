import "./base.css";
import "./pages.css";
import "./care.css";
import "./case.css";
import "./print.css";
import { uploadFolders } from "./folder-upload";
import { keepLive } from "./live";
import { watchSession } from "./session";

const each = <T extends HTMLElement>(selector: string, work: (element: T) => void) => {
  for (const element of document.querySelectorAll<T>(selector)) work(element);
};

each("[data-submit]", (element) => element.addEventListener("change", () => element.closest("form")?.submit()));
each("[data-print]", (button) => button.addEventListener("click", () => print()));
each("[data-confirm]", (button) =>
  button.addEventListener("click", (event) => confirm(button.dataset.confirm) || event.preventDefault()),
);
each("[data-back]", (link) =>
  link.addEventListener("click", (event) => {
    if (history.length < 2) return;
    event.preventDefault();
    history.back();
  }),
);
each("[data-live]", keepLive);
each<HTMLFormElement>("[data-folder-upload]", uploadFolders);
if (document.body.dataset.session) watchSession(document.body.dataset.session);
