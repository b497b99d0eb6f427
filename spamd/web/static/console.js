// Comforts only: every page works without this script.
"use strict";

const root = document.body.dataset.root;
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `spamd_zone=${encodeURIComponent(zone)}; path=${root || "/"}; max-age=31536000; samesite=lax`;

// Rows are chosen with boxes. The buttons that act on them wait until some are.
for (const form of document.querySelectorAll("form.choosing")) {
  const boxes = [...form.querySelectorAll("input[name=id]")];
  const all = form.querySelector("input.all");
  const show = () => {
    const chosen = boxes.filter((box) => box.checked).length;
    form.classList.toggle("chosen", chosen > 0);
    form.querySelector("output").textContent = chosen ? `${chosen} selected` : "Select rows, then:";
    for (const button of form.querySelectorAll(".toolbar button")) button.disabled = !chosen;
    all.checked = chosen === boxes.length;
    all.indeterminate = chosen > 0 && chosen < boxes.length;
  };
  all.hidden = false;
  all.addEventListener("input", () => boxes.forEach((box) => (box.checked = all.checked)));
  form.addEventListener("change", show);
  addEventListener("pageshow", show);
}

// A double click sends a form once.
let sent = -Infinity;
addEventListener("submit", (event) => {
  if (event.timeStamp - sent < 1000) event.preventDefault();
  else sent = event.timeStamp;
});

// An address holds only the filters that are set.
for (const form of document.querySelectorAll("form[method=get]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}

for (const input of document.querySelectorAll("input[type=file]")) {
  input.addEventListener("change", () => {
    const most = Number(input.dataset.mostBytes);
    const isTooLarge = input.files[0]?.size > most;
    input.setCustomValidity(isTooLarge ? `The file must be under ${Math.floor(most / 2 ** 20)} MB.` : "");
    input.reportValidity();
  });
}

// On a phone the filters start folded, unless some are set.
if (matchMedia("(max-width: 760px)").matches) {
  for (const fold of document.querySelectorAll("details.filters.unset")) fold.open = false;
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("form[role=search] input");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// Long work: follow its progress, and load the page again when it has ended.
async function follow(panel) {
  const reply = await fetch(panel.dataset.job, { redirect: "manual" }).catch(() => null);
  if (reply && reply.status !== 202) return location.reload();
  if (reply) {
    const { what, done, total } = await reply.json();
    panel.querySelector("[role=status]").textContent = what;
    panel.querySelector(".quiet").textContent = total ? `${done.toLocaleString()} of ${total.toLocaleString()}` : "";
    const bar = panel.querySelector("progress");
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
  }
  setTimeout(follow, reply ? 250 : 2000, panel);
}
document.querySelectorAll("[data-job]").forEach(follow);

// A search that has found nothing yet goes on by itself.
const further = document.querySelector("a[data-follow]");
if (further) location.replace(further.href);
