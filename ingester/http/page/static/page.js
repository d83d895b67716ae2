// Every view is whole as the server sends it. These modules add search as you type, and a graph that moves.
import { watchNavigation } from "./navigation.js";
import { suggest } from "./search.js";
import { showGraph } from "./graph.js";

document.querySelectorAll("form.search").forEach(suggest);
watchNavigation(showGraph());

// A long tree opens on the run that the page is about.
const current = document.querySelector(".timeline [aria-current]");
current?.closest(".scroll").scrollTo(0, current.offsetTop - 200);

// A popup closes on Escape, and on a press outside it.
const popups = () => document.querySelectorAll(".tools details[open]");
document.addEventListener("keydown", ({ key }) => {
  for (const popup of key === "Escape" ? popups() : []) {
    popup.open = false;
    popup.querySelector("summary").focus();
  }
});
document.addEventListener("pointerdown", ({ target }) => {
  for (const popup of popups()) popup.open = popup.contains(target);
});

// Times are written in UTC, so that people in two zones see the same page. The reader's own is a tooltip.
document.addEventListener("pointerover", ({ target }) => {
  if (target instanceof HTMLTimeElement && !target.title) {
    target.title = new Date(target.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "long" });
  }
});
