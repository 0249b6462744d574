/** What the model's worker and the search worker both say about HTTP. */

/** Where a worker may get a model from, and where it keeps one. */
export interface Access {
  /** The hub's URL, with a trailing slash. */
  hub: string;
  offline: boolean;
  /** The `file:` URL of the cache's folder, under Node. */
  cacheDir?: string;
}

/** For a streamed response, `body` holds only the events that have not been sent as updates. */
export interface HttpResponse {
  status: number;
  body: string;
  /** A client should not send the request again, though the status invites that. */
  isFinal?: boolean;
}
