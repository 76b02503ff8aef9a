// A form with data-send="METHOD /address" sends its fields as JSON, then shows the page anew.
import { notice, send } from "./send.js";

let shown;

function show(form, text, isError) {
  shown?.remove();
  shown = notice(text, isError);
  (form.closest(".decide") ?? form).append(shown);
  shown.scrollIntoView({ block: "nearest" });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.send) return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const [method, address] = form.dataset.send.split(" ");
  const fields = Object.fromEntries(new FormData(form, event.submitter));
  const buttons = document.querySelectorAll("[data-send] button");
  for (const button of buttons) button.disabled = true;
  if (form.dataset.busy) show(form, `${form.dataset.busy}…`, false);
  try {
    await send(method, address, fields);
  } catch (error) {
    // Some writes were made, and only a new page shows which.
    if (error.cause === "writes_incomplete") return location.reload();
    show(form, error.message, true);
    for (const button of buttons) button.disabled = false;
    return event.submitter?.focus();
  }
  if (address === "/session") sessionStorage.clear();
  if (location.pathname === "/sign-in") location.replace("/");
  else location.reload();
});
