// finish-wasm.mjs INPUT STEM writes STEM-threads.wasm and STEM.wasm.
// Atomic instructions are valid on unshared memory too, so the single-thread file is the same
// code with one flag cleared. That halves the build, and the two cannot drift apart.
import { readFileSync, writeFileSync } from 'node:fs';

const MEMORY_KIND = 2;
const HAS_MAXIMUM = 1;
const SHARED = 2;

const [input, stem] = process.argv.slice(2);
const wasm = readFileSync(input);
writeFileSync(`${stem}-threads.wasm`, wasm);

const sharedImport = Buffer.from([6, ...Buffer.from('memory'), MEMORY_KIND, HAS_MAXIMUM | SHARED]);
const at = wasm.indexOf(sharedImport);
if (at < 0) throw new Error(`${input} imports no shared memory`);
wasm[at + sharedImport.length - 1] = HAS_MAXIMUM;
writeFileSync(`${stem}.wasm`, wasm);
