// Search as you type: a combobox whose options the server writes.
const PAUSE = 90; // milliseconds without a key, before asking
const LIMITED = document.querySelector(".limited") ? " that you may see" : "";
const NO_MATCH = `No name${LIMITED} matches. Enter searches owners and tags too.`;

export function suggest(form) {
  const input = form.elements.q;
  const popup = form.querySelector(".suggestions");
  const list = popup.querySelector("[role=listbox]");
  const status = popup.querySelector("[role=status]");
  let timer, pending;

  const chosen = () => list.querySelector("[aria-selected=true]");

  function choose(option) {
    chosen()?.setAttribute("aria-selected", "false");
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  function show(options, message = "") {
    list.replaceChildren(...options);
    list.hidden = !options.length;
    status.textContent = message;
    popup.hidden = list.hidden && !message;
    input.setAttribute("aria-expanded", !list.hidden);
    choose(null);
  }

  function stop() {
    clearTimeout(timer);
    pending?.abort();
  }

  async function ask() {
    const q = input.value.trim();
    if (!q) return show([]);
    const { signal } = (pending = new AbortController());
    if (popup.hidden) show([], "Searching…");
    try {
      const answer = await fetch(`suggestions?${new URLSearchParams({ q })}`, { signal });
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      const options = page.querySelectorAll("[role=option]");
      if (!answer.ok) show([], page.querySelector("h1")?.textContent ?? "The search failed.");
      else show(options, options.length ? "" : NO_MATCH);
    } catch {
      if (!signal.aborted) show([], "The server cannot be reached.");
    }
  }

  input.addEventListener("input", () => {
    stop();
    choose(null);
    timer = setTimeout(ask, PAUSE);
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown") choose(chosen()?.nextElementSibling ?? list.firstElementChild);
    else if (event.key === "ArrowUp") choose(chosen()?.previousElementSibling ?? list.lastElementChild);
    else if (event.key === "Enter" && chosen()) chosen().click();
    else if (event.key === "Escape" && !popup.hidden) stop(), show([]);
    else return;
    event.preventDefault();
  });
  popup.addEventListener("mousedown", (event) => event.preventDefault()); // or it would close before the click
  input.addEventListener("blur", () => (stop(), show([])));
  document.addEventListener("keydown", (event) => {
    // In an empty search box too: it may have had the focus already, and a path is found without its first slash.
    const isFree = !event.target.matches("input") || (event.target === input && !input.value);
    if (event.key === "/" && isFree && !(event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      input.focus();
      input.select();
    }
  });
}
