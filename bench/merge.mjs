/** Prints one report from the files that the benchmark's `--save` wrote: `node bench/merge.mjs FILE...`. */
import { readResults } from './results.mjs';
import { printResults } from './tables.mjs';

try {
  const results = [...new Set(process.argv.slice(2))].flatMap(readResults);
  if (results.length === 0) throw new Error('Usage: node bench/merge.mjs FILE..., with results in at least one.');
  for (const machine of new Set(results.map((result) => result.machine))) console.log(`- ${machine}`);
  console.log();
  printResults(results);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
