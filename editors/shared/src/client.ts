import type { Methods } from './protocol';

type Requests = Methods['requests'];

/** A request's name without the `chaperone/` before it. */
export type Method = keyof Requests extends `chaperone/${infer Name}` ? Name : never;
export type Params<M extends Method> = Requests[`chaperone/${M}`]['params'];
export type Result<M extends Method> = Requests[`chaperone/${M}`]['result'];

/** Sends one request to the server. */
export type Request = <M extends Method>(method: M, params: Params<M>) => Promise<Result<M>>;

/** The words to show for something thrown. */
export function errorText(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
