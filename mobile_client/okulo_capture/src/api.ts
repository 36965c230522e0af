/** Calls to the server, typed by its OpenAPI document. */
import { language, t } from "./language.ts";
import type { Calls, Problem, Receipt } from "./schema.ts";

/** A proxy's refusal, or a crash, explains nothing. */
type Explanation = Partial<Problem>;

/** The server answered, but not with what was asked for. */
export class Refused extends Error {
  readonly status: number;
  readonly problem: Explanation;
  readonly retryAfter: number;

  constructor(response: Response, problem: Explanation) {
    const { status } = response;
    super(problem.message ?? t("The server has a fault (error %(status)s). Tell your administrator.", { status }));
    this.status = status;
    this.problem = problem;
    this.retryAfter = 1000 * Number(response.headers.get("Retry-After"));
  }

  /** Whether any other request would fare the same just now. */
  get stopsEverything(): boolean {
    return [401, 429, 502, 503, 504].includes(this.status);
  }
}

const SLOWEST_BYTES_PER_MS = 4;
let serverLead = 0;

/** Puts a time that the server gave on this phone's clock, which may be far out. */
export const byOwnClock = (moment: string) => Date.parse(moment) - serverLead;

export async function request(method: string, path: string, token?: string, body?: object, patience = 30_000) {
  const sealed = body instanceof Uint8Array ? (body as Uint8Array<ArrayBuffer>) : undefined;
  const response = await fetch(`/api/v1/${path}`, {
    method,
    body: sealed ?? (body ? JSON.stringify(body) : null),
    credentials: "omit",
    // Names and thumbnails must not be left in the browser's own cache, in clear.
    cache: "no-store",
    headers: {
      "Content-Type": sealed ? "application/vnd.okulo.sealed" : "application/json",
      "Accept-Language": language(),
      "X-Device-Time": new Date().toISOString(),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    signal: AbortSignal.timeout(patience + Math.ceil((sealed?.length ?? 0) / SLOWEST_BYTES_PER_MS)),
  }).catch(unreachable);
  serverLead = Date.parse(response.headers.get("Date") ?? "") - Date.now() || serverLead;
  if (response.ok) return response;
  throw new Refused(response, await response.json().catch(() => ({})));
}

export async function call<Name extends keyof Calls>(
  name: Name,
  token: string | undefined,
  { body, query = "", patience }: { body?: Calls[Name]["body"]; query?: string; patience?: number } = {},
): Promise<Calls[Name]["answer"]> {
  const [method, path] = name.split(" ") as [string, string];
  const response = await request(method, path + query, token, body, patience);
  return response.status === 204 ? undefined : response.json().catch(unreachable);
}

export async function sendSealed(path: string, token: string, envelope: Uint8Array): Promise<Receipt> {
  return (await request("PUT", path, token, envelope)).json().catch(unreachable);
}

function unreachable(cause: unknown): never {
  throw new Error(t("The server can't be reached."), { cause });
}
