// Serves a folder on loopback with the isolation headers: node scripts/serve.mjs DIR [--port N]
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join, resolve, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { parseArgs } from 'node:util';

const HOST = '127.0.0.1';
// The browser stores the model by origin, so a steady port spares it a second copy.
const USUAL_PORT = 8417;

const TYPES = {
  '.css': 'text/css; charset=utf-8',
  '.csv': 'text/csv; charset=utf-8',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.json': 'application/json',
  '.mjs': 'text/javascript; charset=utf-8',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
  '.webmanifest': 'application/manifest+json',
};

/**
 * @param {string} root
 * @param {import('node:http').IncomingMessage} request
 * @param {import('node:http').ServerResponse} response
 */
async function respond(root, request, response) {
  response.setHeader('Cross-Origin-Opener-Policy', 'same-origin');
  response.setHeader('Cross-Origin-Embedder-Policy', 'require-corp');
  response.setHeader('Cache-Control', 'no-cache');
  if (request.method !== 'GET' && request.method !== 'HEAD')
    return response.writeHead(405, { Allow: 'GET, HEAD' }).end();

  const { pathname, search } = new URL(request.url, `http://${HOST}`);
  const path = join(root, decodeURIComponent(pathname), pathname.endsWith('/') ? 'index.html' : '');
  const found = path.startsWith(join(root, sep)) && (await stat(path).catch(() => undefined));
  if (!found) return response.writeHead(404).end('Not found\n');
  if (found.isDirectory()) return response.writeHead(302, { Location: `${pathname}/${search}` }).end();

  response.writeHead(200, {
    'Content-Type': TYPES[extname(path)] ?? 'application/octet-stream',
    'Content-Length': found.size,
  });
  if (request.method === 'HEAD') return response.end();
  await pipeline(createReadStream(path), response);
}

async function main() {
  const { values, positionals } = parseArgs({ options: { port: { type: 'string' } }, allowPositionals: true });
  if (positionals.length !== 1) throw new Error('Usage: node scripts/serve.mjs DIR [--port N]');
  const root = resolve(positionals[0]);
  if (!(await stat(root).catch(() => undefined))?.isDirectory()) {
    throw new Error(`${root} is not a folder. ./build.sh site writes one.`);
  }
  if (values.port !== undefined && !(/^\d+$/.test(values.port) && Number(values.port) <= 65535)) {
    throw new Error(`--port takes a number from 0 to 65535, not "${values.port}".`);
  }

  const server = createServer((request, response) => {
    respond(root, request, response).catch(() =>
      response.headersSent ? response.destroy() : response.writeHead(400).end(),
    );
  });
  try {
    await once(server.listen(Number(values.port ?? USUAL_PORT), HOST), 'listening');
  } catch (error) {
    if (error.code !== 'EADDRINUSE') throw error;
    if (values.port) throw new Error(`Port ${values.port} is in use. Pick another, or 0 for any.`, { cause: error });
    await once(server.listen(0, HOST), 'listening');
  }
  console.log(`Serving at http://${HOST}:${server.address().port}/`);
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
