export function withToken(fields: Record<string, string | Blob> = {}): FormData {
  const body = new FormData();
  body.set("csrfmiddlewaretoken", document.querySelector<HTMLInputElement>("[name=csrfmiddlewaretoken]")?.value ?? "");
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  return body;
}

/** Throws with words for the user. Only a session that has ended is answered with a redirect. */
export async function ask(url: string, body?: FormData): Promise<Response> {
  const options = { method: body ? "POST" : "GET", body: body ?? null, headers: { "X-Requested-With": "fetch" } };
  const response = await fetch(url, { ...options, redirect: "manual" }).catch(() => null);
  if (response?.type === "opaqueredirect") location.assign(`/sign-in/?next=${encodeURIComponent(location.pathname)}`);
  if (response?.ok) return response;
  const problem = await response?.json().catch(() => null);
  throw new Error(problem?.message ?? document.body.dataset.offline);
}
