// The server keeps the conversation. A reply is HTML that the server has escaped.
import { failure, send } from "./send.js";

const [chat, transcript, progress, composer, input] =
  ["chat", "transcript", "progress", "composer", "line"].map((id) => document.getElementById(id));
const kept = JSON.parse(chat.dataset.kept);
let { waiting, isBusy } = kept;

function add(kind, content) {
  const turn = document.createElement("div");
  turn.className = kind;
  turn.append(content);
  transcript.append(turn);
  return turn;
}

function addReply(html) {
  add("reply card", document.createRange().createContextualFragment(html));
}

function refresh() {
  // Only the open question can be answered, and one run may have asked several.
  const questions = [...transcript.querySelectorAll("[data-asks]")];
  for (const group of questions) {
    const isOpen = group === questions.at(-1) && group.dataset.asks === waiting;
    for (const button of group.querySelectorAll("button")) button.disabled = isBusy || !isOpen;
  }
  for (const button of composer.querySelectorAll("button")) button.disabled = isBusy;
  input.placeholder = waiting ? "Your answer" : "State a goal";
  scrollTo(0, document.body.scrollHeight);
}

async function replyTo(line) {
  const response = await send("POST", "/chat", { line, user: chat.dataset.user });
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
    waiting = message.waiting;
    if (line === "/new") transcript.replaceChildren();
    else addReply(message.reply);
  } catch (error) {
    add("reply card", failure(error));
    if (line === shown) input.value ||= line;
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
  if (target.id === "clear") say("/new");
});

for (const [said, reply] of kept.turns) {
  add("said", said);
  if (reply) addReply(reply);
}
if (isBusy) {
  progress.textContent = "Still working";
  setTimeout(() => location.reload(), 1000);
}
refresh();
