import { language, t } from "./language";

export class Refused extends Error {
  constructor(
    readonly status: number,
    readonly problem: { code: string; message: string; campaigns?: { id: string; name: string }[] },
    readonly retryAfter: number,
  ) {
    super(problem.message ?? t("The server can't be reached."));
  }
}

const SLOWEST_BYTES_PER_MS = 4;

export async function request(method: string, path: string, token?: string, body?: object, patience = 30_000) {
  const sealed = body instanceof Uint8Array ? (body as Uint8Array<ArrayBuffer>) : undefined;
  const response = await fetch(`/api/v1/${path}`, {
    method,
    body: sealed ?? (body ? JSON.stringify(body) : null),
    credentials: "omit",
    headers: {
      "Content-Type": sealed ? "application/vnd.okulo.sealed" : "application/json",
      "Accept-Language": language(),
      "X-Device-Time": new Date().toISOString(),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    signal: AbortSignal.timeout(patience + Math.ceil((sealed?.length ?? 0) / SLOWEST_BYTES_PER_MS)),
  }).catch(unreachable);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refused(response.status, problem, 1000 * Number(response.headers.get("Retry-After")));
}

export async function call<T>(...given: Parameters<typeof request>): Promise<T> {
  const response = await request(...given);
  return response.status === 204 ? (null as T) : response.json().catch(unreachable);
}

function unreachable(cause: unknown): never {
  throw new Error(t("The server can't be reached."), { cause });
}
