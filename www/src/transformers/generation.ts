import type { Emochat, Message } from '../index.js';
import { unsupported } from './refusal.js';

interface StreamerOptions {
  skip_prompt?: boolean;
  /** By default the text is printed. */
  callback_function?: ((piece: string) => void) | null;
  /** Called before each piece, which is usually one token. The list is empty, since the engine gives no ids. */
  token_callback_function?: ((tokens: bigint[]) => void) | null;
  /** These have no effect: special tokens are never shown. */
  skip_special_tokens?: boolean;
  decode_kwargs?: object;
}

const stdout = (globalThis as { process?: { stdout?: { write(text: string): unknown } } }).process?.stdout;
const print = (text: string): void => void (stdout ? stdout.write(text) : console.log(text));

/** Receives the prompt, and then the reply's pieces. */
export class TextStreamer {
  readonly #options: StreamerOptions;

  constructor(_tokenizer: unknown, options: StreamerOptions = {}) {
    this.#options = options;
  }

  begin(prompt: string): void {
    if (!this.#options.skip_prompt) this.onText(prompt);
  }

  readonly onText = (piece: string): void => {
    this.#options.token_callback_function?.([]);
    (this.#options.callback_function ?? print)(piece);
  };

  end(): void {
    if (!this.#options.callback_function) stdout?.write('\n');
  }
}

interface GenerationOptions {
  max_new_tokens?: number;
  do_sample?: boolean;
  temperature?: number;
  top_k?: number;
  top_p?: number;
  return_full_text?: boolean;
  streamer?: TextStreamer;
  num_beams?: number;
  num_return_sequences?: number;
}

type Prompt = string | Message[];
type Generated = { generated_text: Prompt }[];

/** A string is a message to reply to, not a text to continue. */
export function generation(ai: Emochat) {
  async function generate(prompt: Prompt, options: GenerationOptions): Promise<Generated> {
    const { max_new_tokens, do_sample, temperature = 1, top_k, top_p, return_full_text = true, streamer } = options;
    const messages: Message[] = typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;
    const last = messages.at(-1);
    if (last?.role !== 'user') throw unsupported("A conversation that does not end with the user's message");
    streamer?.begin(typeof prompt === 'string' ? `${prompt} ` : messages.map(({ content }) => `${content}\n`).join(''));
    const { reply } = await ai.chat(last.content, {
      history: messages.slice(0, -1),
      maxTokens: max_new_tokens,
      temperature: do_sample ? temperature : 0,
      topK: top_k || undefined,
      topP: top_p,
      onText: streamer?.onText,
    });
    streamer?.end();
    if (typeof prompt !== 'string') return [{ generated_text: [...prompt, { role: 'assistant', content: reply }] }];
    return [{ generated_text: return_full_text ? `${prompt} ${reply}` : reply }];
  }

  return async (prompts: Prompt | Prompt[], options: GenerationOptions = {}): Promise<Generated | Generated[]> => {
    for (const name of ['num_beams', 'num_return_sequences'] as const) if ((options[name] ?? 1) > 1) throw unsupported(`${name} above 1`);
    const isBatch = Array.isArray(prompts) && prompts.every((each) => typeof each === 'string' || Array.isArray(each));
    if (!isBatch) return generate(prompts, options);
    return Promise.all(prompts.map((prompt) => generate(prompt, options)));
  };
}
