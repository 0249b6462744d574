import { EmochatError, type Language } from '../src/index.js';

const SENTIMENTS: Record<Language, string[]> = {
  en: ['positive', 'neutral', 'negative'],
  zh: ['正面', '中性', '负面'],
};

/** Labels with the app's three sentiments, or with the default two on an emo-only model that knows no others. */
export async function withSentiments<T>(language: Language, label: (labels?: string[]) => Promise<T>): Promise<T> {
  try {
    return await label(SENTIMENTS[language]);
  } catch (error) {
    if (error instanceof EmochatError && error.code === 'emo_only_model') return label();
    throw error;
  }
}
