// A form with data-send="METHOD /address" sends its fields as JSON, then shows the page anew.
import { failure, notice, send } from "./send.js";

const NEWS = "warrant-news";
const OUT_OF_DATE = "This page was out of date, so it has been refreshed.";
const watched = document.querySelector("[data-watch]");
let shown;
let isSending = false;

// The text is shown on the new page, beside the decision, and takes the focus.
function reloadSaying(text) {
  sessionStorage.setItem(NEWS, text);
  location.reload();
}

async function isOutOfDate() {
  if (!watched) return false;
  const response = await fetch(watched.dataset.watch).catch(() => null);
  return Boolean(response?.ok) && (await response.json()) !== watched.dataset.version;
}

async function refreshIfOutOfDate() {
  if (!document.hidden && !isSending && (await isOutOfDate()) && !isSending) reloadSaying(OUT_OF_DATE);
}

const news = sessionStorage.getItem(NEWS);
sessionStorage.removeItem(NEWS);
if (news && watched) {
  shown = Object.assign(notice(news, false), { id: "news", tabIndex: -1 });
  (document.querySelector("#writes aside") ?? document.querySelector("#verdict .lead")).append(shown);
  shown.focus();
}
document.addEventListener("visibilitychange", refreshIfOutOfDate);
if (watched) setInterval(refreshIfOutOfDate, 15_000);
if (document.querySelector("[data-unfinished]")) setTimeout(() => location.reload(), 1500);

function show(form, line) {
  shown?.remove();
  shown = line;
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
  if (form.dataset.busy) show(form, notice(`${form.dataset.busy}…`, false));
  let report;
  isSending = true;
  try {
    report = await (await send(method, address, fields)).json().catch(() => ({}));
  } catch (error) {
    // Some writes were made, and only a new page shows which.
    if (error.cause === "writes_incomplete") return location.reload();
    if (await isOutOfDate()) return reloadSaying(`${OUT_OF_DATE} (${error.message})`);
    isSending = false;
    show(form, failure(error));
    if (error.cause === "refused") document.querySelector("#again")?.removeAttribute("hidden");
    for (const button of buttons) button.disabled = false;
    return event.submitter?.focus();
  }
  if (address === "/session") sessionStorage.clear();
  if (location.pathname === "/sign-in") location.replace("/");
  else if (form.dataset.then) location.assign(form.dataset.then + report.run);
  else if (report.approval) reloadSaying(report.message);
  else location.reload();
});
