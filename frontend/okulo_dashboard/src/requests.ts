/** Requests that a page makes by itself. */

const TOKEN_FIELD = "csrfmiddlewaretoken";

/** The server's answer to a request that it would not or could not carry out. The message is for the user. */
export class RefusedError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** The session has ended, and the request did nothing. */
export class SignedOutError extends Error {}

/** Each sign-in changes the cookie, so it is newer than the token in a page that was open in another tab. */
function presentToken(): string {
  return /(?:^|; )csrftoken=([^;]*)/.exec(document.cookie)?.[1] ?? "";
}

export function renewToken(fields: FormData): void {
  if (fields.has(TOKEN_FIELD) && presentToken()) fields.set(TOKEN_FIELD, presentToken());
}

export function withToken(fields: Record<string, string | Blob> = {}): FormData {
  const body = new FormData();
  body.set(TOKEN_FIELD, presentToken());
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  return body;
}

export function signInAddress(): string {
  return `/sign-in/?next=${encodeURIComponent(location.pathname + location.search)}`;
}

/** Sends a request. Any error but the two above leaves it unknown whether the server acted on it. */
export async function send(url: string, body?: FormData, signal?: AbortSignal): Promise<Response> {
  // Read first, since the refusal itself sets a new cookie.
  const hadToken = Boolean(presentToken());
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    body: body ?? null,
    headers: { "X-Requested-With": "fetch" },
    redirect: "manual",
    signal: signal ?? null,
  });
  if (response.ok) return response;
  // Only a session that has ended is answered with a redirect. One whose cookies have gone fails the token check first.
  if (response.type === "opaqueredirect" || (response.status === 403 && !hadToken)) throw new SignedOutError();
  const refusal: { message: string } = await response.json();
  throw new RefusedError(refusal.message, response.status);
}

/** Sends a request, and goes to sign in if the session has ended. Throws with words for the user. */
export async function ask(url: string, body?: FormData): Promise<Response> {
  try {
    return await send(url, body);
  } catch (error) {
    if (error instanceof RefusedError) throw error;
    if (error instanceof SignedOutError) location.assign(signInAddress());
    throw new Error(document.body.dataset.offline);
  }
}
