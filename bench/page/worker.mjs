// Holds an engine that would otherwise block the page. Calls come one at a time.
let engine;

onmessage = async ({ data: { method, argument } }) => {
  try {
    if (method === 'open') engine = await (await import(argument.module)).open(argument);
    postMessage({ value: method === 'open' ? undefined : await engine[method](argument) });
  } catch (error) {
    postMessage({ error: String(error) });
  }
};
