// Links and forms marked `data-stay` change the address and the content without a reload, which keeps the
// reader's place in the graph.
const progress = document.querySelector(".progress");
const REFRESH = 60_000;
let pending;

function say(text) {
  progress.replaceChildren(...(text ? [Object.assign(document.createElement("span"), { textContent: text })] : []));
}

async function visit(url, remember, around) {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  say("Loading…");
  let answer, page;
  try {
    answer = await fetch(url, { signal });
    page = new DOMParser().parseFromString(await answer.text(), "text/html");
  } catch {
    if (!signal.aborted) say("The server cannot be reached. Try again in a moment.");
    return;
  }
  if (!answer.ok || answer.redirected || !page.querySelector("main")) return remember ? location.assign(url) : location.reload();
  remember?.call(history, null, "", url);
  around(() => replaceMain(page));
  say("");
}

function replaceMain(page) {
  const active = document.activeElement;
  const main = page.querySelector("main");
  document.title = page.title;
  document.querySelector("main").replaceWith(main);
  if (active.isConnected) return;
  const twin = [...main.querySelectorAll("a")].find((link) => link.href === active.href && link.text === active.text);
  const again = document.getElementById(active.id) ?? twin;
  if (again && active.type === "search") again.replaceWith(active); // with what was typed meanwhile
  (active.isConnected ? active : (again ?? main)).focus({ preventScroll: true });
}

// A form adds its fields to the view that is shown.
function withFields(form) {
  const url = new URL(location);
  for (const [name, value] of new FormData(form)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url;
}

export function watchNavigation(graph) {
  const keeping = (id) => (replace) => (graph ? graph.redraw(replace, id) : replace());

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    const href = link.getAttribute("href");
    if (link.closest("[data-stay]") && !link.hasAttribute("data-leave")) {
      event.preventDefault();
      visit(new URL(href, location), history.pushState, keeping(link.closest("[data-anchor]")?.dataset.anchor));
    } else if (!href.startsWith("#") && !link.hasAttribute("download")) {
      say("Loading…");
    }
  });
  document.addEventListener("submit", (event) => {
    if (!event.target.closest("[data-stay]")) return;
    event.preventDefault();
    visit(withFields(event.target), history.pushState, keeping(event.target.dataset.anchor));
  });
  document.addEventListener("input", ({ target: { form, type } }) => {
    if (type === "search" && form?.closest("[data-stay]")) {
      visit(withFields(form), history.replaceState, keeping(form.dataset.anchor));
    }
  });
  addEventListener("popstate", () => graph && visit(location.href, null, keeping()));
  addEventListener("pageshow", () => say(""));

  // A list that is left open must not go on saying that all is well.
  setInterval(() => {
    const input = document.querySelector("main input:focus");
    const isTyping = input && input.value !== input.defaultValue;
    if (document.querySelector("main[data-live]") && !isTyping) visit(location.href, null, keeping());
  }, REFRESH);
}
