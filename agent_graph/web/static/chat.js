// The conversation lasts as long as the tab. A reply is HTML that the server has escaped.
import { notice, send } from "./send.js";

const [chat, transcript, progress, composer, input] =
  ["chat", "transcript", "progress", "composer", "line"].map((id) => document.getElementById(id));
const KEY = `warrant-chat ${chat.dataset.user}`;
const KEPT_TURNS = 60;
const kept = JSON.parse(sessionStorage.getItem(KEY)) ?? { turns: [], dialogue: {} };
let dialogue = kept.dialogue;
let isBusy = false;

function add(kind, content) {
  const turn = document.createElement("div");
  turn.className = kind;
  turn.append(content);
  transcript.append(turn);
  return turn;
}

function refresh() {
  // Only the open question can be answered, and one run may have asked several.
  const questions = [...transcript.querySelectorAll("[data-asks]")];
  for (const group of questions) {
    const isOpen = group === questions.at(-1) && group.dataset.asks === dialogue.waiting;
    for (const button of group.querySelectorAll("button")) button.disabled = isBusy || !isOpen;
  }
  for (const button of composer.querySelectorAll("button")) button.disabled = isBusy;
  input.placeholder = dialogue.waiting ? "Your answer" : "State a goal";
  const turns = [...transcript.children].slice(-KEPT_TURNS).map((turn) => turn.outerHTML);
  // Should the page be left mid-run, `/approve` must not mean the run before it.
  sessionStorage.setItem(KEY, JSON.stringify({ turns, dialogue: isBusy ? { previous: dialogue.previous } : dialogue }));
  scrollTo(0, document.body.scrollHeight);
}

async function replyTo(line) {
  const response = await send("POST", "/chat", { line, dialogue });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("the connection was lost: look for the run under Runs");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const message of lines.map((each) => JSON.parse(each))) {
      if (message.reply) return message;
      progress.textContent = message.step;
    }
  }
}

async function say(line, shown = line) {
  if (isBusy || !line) return;
  isBusy = true;
  add("said", shown);
  progress.textContent = "Starting";
  refresh();
  try {
    const message = await replyTo(line);
    dialogue = message.dialogue;
    add("reply card", document.createRange().createContextualFragment(message.reply));
  } catch (error) {
    dialogue.last_run = null;
    add("reply card", notice(error.message, true));
  }
  isBusy = false;
  progress.textContent = "";
  input.focus();
  refresh();
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  if (isBusy) return;
  say(input.value.trim());
  input.value = "";
});

chat.addEventListener("click", ({ target }) => {
  if (target.dataset.answer) say(target.dataset.answer, target.textContent);
  if (target.dataset.draft) {
    input.value = target.dataset.draft;
    input.focus();
  }
  if (target.id === "clear") {
    dialogue = {};
    transcript.replaceChildren();
    input.focus();
    refresh();
  }
});

transcript.innerHTML = kept.turns.join("");
if (transcript.lastElementChild?.className === "said") {
  add("reply card", notice("This page was left before the reply came. The run is under Runs.", false));
}
refresh();
