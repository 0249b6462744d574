import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

/** The full path of the first of these programs that is on PATH. */
export function findProgram(...names) {
  const folders = process.env.PATH.split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!found) throw new Error(`Install ${names[0]}: none of ${names.join(', ')} is on PATH.`);
  return found;
}

function settings({ args = [], ...options }) {
  return {
    executablePath: process.env.CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome'),
    args: ['--disable-gpu', '--disable-quic', ...args],
    ...options,
  };
}

/** A browser whose contexts are private windows, with their storage in memory. */
export function launch(options = {}) {
  return chromium.launch(settings(options));
}

/** A context with a new profile on disk, as visitors have. Closing it removes the profile. */
export async function launchProfile(options = {}) {
  const profile = await mkdtemp(join(tmpdir(), 'emochat-profile-'));
  const context = await chromium.launchPersistentContext(profile, settings(options));
  const close = context.close.bind(context);
  context.close = () => close().finally(() => rm(profile, { recursive: true, force: true, maxRetries: 5 }));
  return context;
}
