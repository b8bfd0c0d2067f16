// Keeps the table's preview in step with its form. The choices are kept after the # of the address, which
// has no limit of length, so that reloading or sharing the page brings them back.
const PAUSE_MS = 250;
const TOKEN = "csrfmiddlewaretoken";
const form = () => document.getElementById("choices");
let timer;
let latest;

function choices() {
  return new URLSearchParams([...new FormData(form())].filter(([name, value]) => value && name !== TOKEN));
}

async function show(chosen, ids) {
  history.replaceState(null, "", `#${chosen}`);
  const body = new URLSearchParams([...chosen, [TOKEN, form().elements[TOKEN].value]]);
  const asked = fetch(form().action, { method: "POST", body })
    .then((response) => response.text())
    .catch(() => "");
  latest = asked;
  const page = new DOMParser().parseFromString(await asked, "text/html");
  if (asked !== latest) return;
  const answered = Boolean(page.getElementById("preview"));
  document.getElementById("stale").hidden = answered;
  if (answered) for (const id of ids) document.getElementById(id).replaceWith(page.getElementById(id));
}

function soon() {
  clearTimeout(timer);
  timer = setTimeout(() => show(choices(), ["preview"]), PAUSE_MS);
}

function restore() {
  if (location.hash) show(new URLSearchParams(location.hash.slice(1)), ["preview", "choices"]);
}

document.addEventListener("input", (event) => {
  if (event.target.name !== "also") return soon();
  clearTimeout(timer);
  show(choices(), ["preview", "choices"]);
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-move]");
  if (!button) return;
  const item = button.closest("li");
  // Moving the neighbour leaves the focus on the button.
  if (button.dataset.move === "up") item.after(item.previousElementSibling ?? "");
  else item.before(item.nextElementSibling ?? "");
  soon();
});

// Enter in a field would press the form's first button, which downloads a file.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing && event.target.matches("#choices input")) event.preventDefault();
});
addEventListener("hashchange", restore);
addEventListener("online", soon);
restore();
