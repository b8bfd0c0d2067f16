// Shows the fields that apply (data-when="name=value|value"), and keeps the estimate current.
const form = document.getElementById("test-form");
let latest = 0;
let timer;

async function estimate() {
  const asked = ++latest;
  const response = await fetch(form.dataset.estimate, { method: "POST", body: new FormData(form) });
  const html = await response.text();
  if (response.ok && !response.redirected && asked === latest) document.getElementById("estimate").innerHTML = html;
}

function update() {
  for (const part of form.querySelectorAll("[data-when]")) {
    const [name, values] = part.dataset.when.split("=");
    const { type, checked, value } = form.elements[name];
    part.hidden = !values.split("|").includes(type === "checkbox" ? String(checked) : value);
    // A bad value in a hidden field would block the form with no visible cause.
    for (const field of part.querySelectorAll("input, select, textarea")) field.disabled = part.hidden;
  }
  clearTimeout(timer);
  timer = setTimeout(estimate, 200);
}

form.addEventListener("input", update);
form.addEventListener("click", ({ target }) => {
  if (!target.dataset.kind) return;
  form.elements.kind.value = target.dataset.kind;
  form.elements.kind.focus();
  update();
});
update();
