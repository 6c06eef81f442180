/** Requests to the service. A request is `{ path, query, body }`, and by default a POST if it has a body. */

import { askForKey, key } from "./key.js";

const MAX_TRIES = 3; // of a request that a busy service asks us to send again

/** The fields that have a value. */
export const given = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => (value ?? "") !== ""));

export const pathOf = (...parts) => parts.map(encodeURIComponent).join("/");

/** Relative to the page, so that a proxy may add a prefix. */
function urlOf({ path, query = {} }) {
  const url = new URL(path, location.href);
  url.search = new URLSearchParams(given(query));
  return url.href;
}

/** The response, if it is a success. Otherwise it throws an error that has the service's `problem`. */
export async function send(request, signal, tries = 1) {
  const { body } = request;
  const headers = {
    ...(body && { "Content-Type": "application/json" }),
    ...(key() && { Authorization: `Bearer ${key()}` }),
  };
  const options = {
    method: request.method ?? (body ? "POST" : "GET"),
    body: JSON.stringify(body),
    headers,
    signal,
  };
  const response = await fetch(urlOf(request), options).catch(() => {
    throw new Error("The service did not answer. Check that it is running.");
  });
  if (response.ok) return response;
  if (response.headers.has("Retry-After") && tries < MAX_TRIES) {
    await pause(1000 * Number(response.headers.get("Retry-After")));
    return send(request, signal, tries + 1);
  }
  if (response.status === 401) askForKey();
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.detail ?? `The service answered ${response.status}.`), { problem });
}

export async function ask(request, signal) {
  const answer = await (await send(request, signal)).json();
  signal?.throwIfAborted();
  return answer;
}

export const isProblem = (error, name) => error.problem?.type === `urn:clais:problem:${name}`;

/** The request for a later page. */
export function withCursor(request, cursor) {
  const part = request.body ? "body" : "query";
  return cursor ? { ...request, [part]: { ...request[part], cursor } } : request;
}

/** The items under `field` on every page, or on the first few if there are over `most`. */
export async function askAll(request, field, signal, most = Infinity) {
  let [items, cursor] = [[], null];
  do {
    const page = await ask(withCursor(request, cursor), signal);
    [items, cursor] = [items.concat(page[field]), page.next_cursor];
  } while (cursor && items.length < most);
  return items;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Wait so long, and then until the page can be seen: a hidden tab asks for nothing. */
export async function nextPoll(ms) {
  await pause(ms);
  await new Promise(requestAnimationFrame);
}

/** The request for a POSIX shell. The key is named and never included; the shell expands nothing else. */
export function asCurl(request) {
  const words = [`curl '${urlOf(request).replaceAll("'", "%27")}'`];
  if (key()) words.push('-H "Authorization: Bearer $CLAIS_API_KEY"');
  if (request.body) {
    const json = JSON.stringify(request.body);
    words.push(`-H 'Content-Type: application/json' --data-binary @- <<'JSON'\n${json}\nJSON`);
  }
  return `${words.join(" ")}\n`;
}
