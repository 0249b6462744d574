// What the compiler tells a user about labels, elements and JSX.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { typeErrors } from '../docs/typescript.mjs';

const SAME = 'type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;';

test('a label is the union of the labels given, and else any string', () => {
  const code = `${SAME}
    import { emo, load, type EmoOptions, type Emotion } from 'emochat';
    const ai = await load();
    const labels = ['joy', 'anger'] as const;
    const answer = await ai.ask('', { labels });
    const results = [
      await emo('', { labels: ['joy', 'anger'] }),
      await ai.emo('', { labels: ['joy', 'anger'] }),
      (await ai.emoBatch([''], { labels }))[0]!,
      (await ai.both('', { labels, onEmotion: ({ label }) => label satisfies 'joy' | 'anger' })).emotion,
      ...(answer.task === 'emo' ? [answer] : []),
    ];
    true satisfies Same<(typeof results)[number]['label'], 'joy' | 'anger'>;
    results[0]!.scores.joy satisfies number;
    await ai.learn([{ text: '', label: 'joy' }], { labels });
    const [opinion] = await ai.aspects('', { aspects: ['food', 'price'] });
    true satisfies Same<NonNullable<typeof opinion>['aspect'], 'food' | 'price'>;

    // What compiled before the labels had types.
    const options: EmoOptions = { labels: 'a,b'.split(',') };
    const plain = [await ai.emo(''), await ai.emo('', options)] as const;
    true satisfies Same<typeof plain, readonly [Emotion, Emotion]>;
    true satisfies Same<Emotion['label'], string>;
    results satisfies Emotion[];
    results[0]!.scores[plain[0].label];`;
  assert.deepEqual(typeErrors(code), []);
});

test('the elements and their events have types, in the DOM and in JSX', () => {
  const code = `${SAME}
    import { createRef } from 'react';
    import type { Emotion, Reply } from 'emochat';
    import type { EmoChatElement } from 'emochat/elements';
    import type { SiteReply } from 'emochat/search';
    const badge = document.querySelector('emo-badge')!;
    badge.addEventListener('emotion', ({ detail }) => true satisfies Same<typeof detail, Emotion | null>);
    badge.addEventListener('keydown', ({ key }) => key);
    badge.addEventListener('emotion', (event: Event) => event, { once: true });
    badge satisfies HTMLElement;
    document.createElement('emo-chat').addEventListener('reply', ({ detail }) => true satisfies Same<typeof detail, Reply | SiteReply>);

    <emo-chat key="a" ref={createRef<EmoChatElement>()} className="a" autoload onreply={({ detail }) => detail.reply}>Hi</emo-chat>;
    // @ts-expect-error
    <emo-badge model="model/" />;
    // @ts-expect-error
    <emo-badge for="field" language="xx" />;
    // @ts-expect-error
    <emo-badge for="field" onemotion={({ detail }) => detail.label} />;`;
  assert.deepEqual(typeErrors(code), []);
});
