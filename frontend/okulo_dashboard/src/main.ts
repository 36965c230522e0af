import "./base.css";
import "./pages.css";
import "./case.css";
import { gradeByKeyboard } from "./keyboard";
import { showPhotograph } from "./viewer";

for (const element of document.querySelectorAll<HTMLElement>(".viewer")) showPhotograph(element);
const grades = document.querySelector<HTMLFormElement>("#grades");
if (grades) gradeByKeyboard(grades);
