import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const MODELS = join(process.env.EMOCHAT_CACHE ?? join(ROOT, '.cache'), 'models');

const TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
  '.webmanifest': 'application/manifest+json',
};
const ISOLATION = { 'cross-origin-opener-policy': 'same-origin', 'cross-origin-embedder-policy': 'require-corp' };
const BLANK = '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><title>test</title>';

/**
 * A static host on loopback that can be told to misbehave.
 *
 * `mounts` maps URL prefixes to folders, and `files` maps paths to contents; both can be changed later.
 * `server.fault(pattern, switches)` spoils the answers for matching paths and returns a function that mends them:
 *
 *   times        spoil only this many answers      status, body, headers   answer with these instead
 *   cutAt        drop the link at this fraction    stallAt                 go silent at this fraction
 *   ignoreRange  always send the whole file        gzip                    compress, with no length
 *   flip         change one byte                   prelude                 put this text before the file
 *   before       an async function to wait for     spoilRange              send ranges that cannot be decoded
 */
export async function serve({ mounts = {}, files = {}, isolated = false, cors = false, headers = {} } = {}) {
  const faults = new Set();
  const host = {
    mounts: { '/pkg/': join(ROOT, 'pkg'), '/models/': MODELS, ...mounts },
    files: { ...(mounts['/'] ? {} : { '/': BLANK }), ...files },
    /** Every request so far: `{ method, url, path, headers, body, sent, closed }`. */
    requests: [],
    fault(pattern, switches) {
      const fault = { pattern, times: Infinity, ...switches };
      faults.add(fault);
      return () => faults.delete(fault);
    },
    /** Breaks every connection, and refuses new ones for a while. */
    async goDown(ms) {
      await host.close();
      await new Promise((resume) => setTimeout(resume, ms));
      await new Promise((resolve) => server.listen(new URL(host.url).port, '127.0.0.1', resolve));
    },
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };

  const server = createServer(async (request, response) => {
    const path = decodeURIComponent(new URL(request.url, 'http://localhost').pathname);
    const body = Buffer.concat(await request.toArray().catch(() => [])).toString();
    const entry = { method: request.method, url: request.url, path, headers: request.headers, body, sent: 0 };
    host.requests.push(entry);
    response.on('close', () => (entry.closed = true));

    const fault = {};
    for (const each of [...faults]) if (each.pattern.test(path) && each.times-- > 0) Object.assign(fault, each);
    await fault.before?.();

    const common = {
      'cache-control': 'no-cache',
      'content-type': TYPES[path.endsWith('/') ? '.html' : extname(path)] ?? 'application/octet-stream',
      ...(isolated && ISOLATION),
      ...(cors && { 'access-control-allow-origin': '*' }),
      ...headers,
      ...fault.headers,
    };
    const content = fault.body ?? (await find(host, path));
    if (fault.status || content === undefined) response.writeHead(fault.status ?? 404, common).end(fault.body);
    else send(entry, response, Buffer.isBuffer(content) ? content : Buffer.from(content), common, fault);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  host.url = `http://127.0.0.1:${server.address().port}`;
  return host;
}

async function find({ files, mounts }, path) {
  if (path in files) return files[path];
  const [prefix] = Object.keys(mounts)
    .filter((each) => path.startsWith(each))
    .sort((a, b) => b.length - a.length);
  if (prefix === undefined || path.includes('..')) return undefined;
  const file = join(mounts[prefix], path.slice(prefix.length), path.endsWith('/') ? 'index.html' : '');
  return readFile(file).catch(() => undefined);
}

function send(entry, response, content, headers, fault) {
  if (fault.prelude) content = Buffer.concat([Buffer.from(`{ ${fault.prelude} }\n`), content]);
  if (fault.flip) {
    content = Buffer.from(content);
    content[content.length - 9] ^= 1;
  }

  const range = !fault.ignoreRange && !fault.gzip && /^bytes=(\d+)-(\d*)$/.exec(entry.headers.range ?? '');
  if (range) {
    const first = Number(range[1]);
    const last = Math.min(Number(range[2] || Infinity), content.length - 1);
    if (first > last) return void response.writeHead(416, headers).end();
    headers['content-range'] = `bytes ${first}-${last}/${content.length}`;
    content = content.subarray(first, last + 1);
    if (fault.spoilRange && first > 0) headers['content-encoding'] = 'gzip';
  }
  if (fault.gzip) {
    content = gzipSync(content, { level: 1 });
    headers['content-encoding'] = 'gzip';
  } else {
    headers['content-length'] = content.length;
  }
  response.writeHead(range ? 206 : 200, headers);
  if (entry.method === 'HEAD') return void response.end();

  entry.sent = Math.floor(content.length * (fault.cutAt ?? fault.stallAt ?? 1));
  if (entry.sent === content.length) return void response.end(content);
  // A browser drops what it has not yet handed to the page when a link breaks, so let it catch up first.
  response.write(content.subarray(0, entry.sent), () => {
    if (fault.cutAt !== undefined) setTimeout(() => response.destroy(), 200);
  });
}
