// The server renders everything. This asks it again as the form changes, and copies text.
const form = document.querySelector("form");
const status = document.getElementById("status");
const sections = ["reading", "answer"].map((id) => document.getElementById(id));
const PAUSE = 40; // milliseconds after a key
let latest, timer, isBrowsing;

const typed = () => new URLSearchParams([...new FormData(form)]);

async function update() {
  const query = typed();
  const { signal } = (latest = new AbortController());
  const slow = setTimeout(() => !signal.aborted && (status.textContent = "Working…"), 400);
  history.replaceState(null, "", `/?${query}`);
  sessionStorage.setItem(form.elements.view.value, `/?${query}`);
  for (const link of document.querySelectorAll("nav a")) link.href = sessionStorage.getItem(link.dataset.view) ?? link.href;
  try {
    for (const [place, section] of sections.entries()) {
      const response = await fetch(`/${section.id}?${query}`, { signal });
      const html = await response.text();
      signal.throwIfAborted();
      if (!response.ok) sections.slice(place).forEach((later) => show(later, ""));
      show(section, html);
      if (!response.ok) break;
    }
    status.textContent = "";
  } catch {
    if (!signal.aborted) status.textContent = "No answer. Is gaussderiv serve still running?";
  }
  clearTimeout(slow);
}

function show(section, html) {
  section.innerHTML = html;
  section.removeAttribute("aria-busy");
  const field = section.querySelector(".fault")?.dataset.field;
  form.elements[field]?.setAttribute("aria-invalid", "true");
}

function changed() {
  latest?.abort();
  clearTimeout(timer);
  for (const section of sections) section.setAttribute("aria-busy", "true");
  for (const field of form.elements) field.removeAttribute("aria-invalid");
  timer = setTimeout(update, PAUSE);
}

function declare(menu, takesFocus) {
  if (!menu.selectedIndex) return;
  const field = form.elements.let;
  const earlier = field.value.trim().replace(/;$/, "");
  field.value = `${earlier}${earlier && "\n"}${menu.dataset.name}: ${menu.value}`;
  menu.selectedIndex = 0;
  if (takesFocus) field.focus();
  changed();
}

// Arrow keys change a closed menu at each press, so those choices wait until it is left.
function choose({ type, key, altKey, target }) {
  if (type === "keydown") isBrowsing = !(altKey || ["Enter", "Tab", " ", "F4"].includes(key));
  if (type === "pointerdown") isBrowsing = false;
  else if (target.dataset.name && (type === "focusout" || !isBrowsing)) declare(target, type !== "focusout");
}

async function copy(event) {
  const link = event.target.closest(".copy");
  if (!link) return;
  event.preventDefault();
  const box = document.getElementById("copied");
  const [note, shown] = box.children;
  [box.hidden, note.textContent, shown.textContent] = [false, "Working…", ""];
  const text = fetch(link.href).then(async (response) => {
    shown.textContent = await response.text();
    if (!response.ok) throw new Error();
    return new Blob([shown.textContent], { type: "text/plain" });
  });
  try {
    // Safari copies only what was promised during the click.
    await Promise.all([text, navigator.clipboard.write([new ClipboardItem({ "text/plain": text })])]);
    note.textContent = `Copied ${link.textContent}.`;
  } catch {
    note.textContent = await text.then(() => "The browser would not copy; select the text.", () => "Nothing was copied.");
  }
}

form.addEventListener("input", changed);
form.addEventListener("submit", (event) => (event.preventDefault(), changed()));
for (const type of ["change", "keydown", "pointerdown", "focusout"]) sections[0].addEventListener(type, choose);
sections[1].addEventListener("click", copy);
// Going back may restore a page with old links, or an old address within this page.
addEventListener("pageshow", (event) => event.persisted && changed());
addEventListener("popstate", () => location.search !== `?${typed()}` && changed());
update();
