// Resolves to a response that succeeded; anything else is thrown with the server's one line.
export async function send(method, address, body) {
  const request = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, request).catch(() => {
    throw new Error("the server did not answer: check that `warrant serve` is running");
  });
  if (response.ok) return response;
  const report = await response.json().catch(() => ({}));
  throw new Error(report.message ?? `the server answered ${response.status}: try again`, { cause: report.error?.code });
}

export function notice(text, isError) {
  const line = document.createElement("p");
  line.className = `notice ${isError ? "error" : "pending"}`;
  line.role = isError ? "alert" : "status";
  // Messages put names and commands between backticks.
  text.split(/`([^`]+)`/).forEach((part, place) => {
    line.append(place % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part);
  });
  return line;
}

export function failure(error) {
  const line = notice(error.message, true);
  const link = Object.assign(document.createElement("a"), { href: "", textContent: "Sign in again" });
  if (error.cause?.endsWith("_token")) line.append(" ", link);
  return line;
}
