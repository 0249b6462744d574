let asked = false;

/**
 * Asks the browser not to evict the site's storage, as Safari does after seven days without a visit. Only a page
 * can ask. Firefox puts the question to the visitor, so it is asked once, and nothing waits for the answer.
 */
export function askToPersist(): void {
  if (asked) return;
  asked = true;
  // Node has no navigator, and a page on plain HTTP no storage manager.
  (globalThis.navigator as Partial<Navigator> | undefined)?.storage?.persist().catch(() => undefined);
}
