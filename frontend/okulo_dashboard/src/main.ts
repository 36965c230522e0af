import "./base.css";
import "./pages.css";
import "./care.css";
import "./lists.css";
import "./case.css";
import "./study.css";
import "./imports.css";
import "./report.css";
import "./phone.css";
import "./print.css";
import { uploadFolders } from "./folder-upload";
import { forgetPost } from "./history";
import { sendInPlace } from "./in-place";
import { keepLive } from "./live";
import { offerOwnPlace } from "./own-place";
import { renewToken } from "./requests";
import { watchSession } from "./session";
import { uploadStudy } from "./study-upload";
import { fitTables } from "./tables";

const each = <T extends HTMLElement>(selector: string, work: (element: T) => void) => {
  for (const element of document.querySelectorAll<T>(selector)) work(element);
};

each("[data-submit]", (element) => element.addEventListener("change", () => element.closest("form")?.submit()));
each("[data-print]", (button) => button.addEventListener("click", () => print()));
// On the document, since the reading room adds cases to a page that is already open. It captures the click, so that
// no other listener acts on one that the user takes back.
document.addEventListener(
  "click",
  (event) => {
    const question = (event.target as Element).closest<HTMLElement>("[data-confirm]")?.dataset.confirm;
    if (!question || confirm(question)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
if ("answersAForm" in document.body.dataset) forgetPost();
document.addEventListener("submit", sendInPlace);
if (matchMedia("(max-width: 40rem)").matches) each("[data-shut-on-phones]", (part) => part.removeAttribute("open"));
each(".one-row [aria-current]", (tab) => tab.scrollIntoView({ block: "nearest", inline: "center" }));
fitTables(document.body);
document.addEventListener("formdata", (event) => renewToken((event as FormDataEvent).formData));
each("[data-back]", (link) =>
  link.addEventListener("click", (event) => {
    if (history.length < 2) return;
    event.preventDefault();
    history.back();
  }),
);
// A refused form comes back at the top of its page, where the reason may be out of sight.
document.querySelector(".errorlist, .form-error")?.scrollIntoView({ block: "center" });
each("[data-live]", keepLive);
each<HTMLSelectElement>("[data-places]", offerOwnPlace);
each<HTMLFormElement>("[data-folder-upload]", uploadFolders);
each<HTMLFormElement>("[data-go-on]", (form) => form.requestSubmit());
each<HTMLFormElement>("[data-study-upload]", uploadStudy);
if (document.body.dataset.session) watchSession(document.body.dataset.session);
