export class Refused extends Error {
  constructor(
    readonly status: number,
    readonly problem: { code: string; message: string; campaigns?: { id: string; name: string }[] },
  ) {
    super(problem.message);
  }
}

const SLOWEST_BYTES_PER_MS = 4;

/** Throws `Refused` only for the server's own answer. Anything else is worth trying again. */
export async function call<T>(method: string, path: string, token?: string, body?: object): Promise<T> {
  const sealed = body instanceof Uint8Array ? (body as Uint8Array<ArrayBuffer>) : undefined;
  let response: Response;
  let answer: unknown;
  try {
    response = await fetch(`/api/v1/${path}`, {
      method,
      body: sealed ?? (body ? JSON.stringify(body) : null),
      headers: {
        "Content-Type": sealed ? "application/vnd.okulo.sealed" : "application/json",
        "X-Device-Time": new Date().toISOString(),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      signal: AbortSignal.timeout(30_000 + Math.ceil((sealed?.length ?? 0) / SLOWEST_BYTES_PER_MS)),
    });
    answer = response.status === 204 ? null : await response.json();
  } catch (cause) {
    throw new Error("The server can't be reached.", { cause });
  }
  if (response.ok) return answer as T;
  throw new Refused(response.status, answer as Refused["problem"]);
}
