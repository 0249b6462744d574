import type { Language } from '../src/index.js';

const english = {
  useLarge: 'Try the larger chat model: better English, 1.1 GB, for desktops',
  useSmall: 'Go back to the small chat model',
  removeModel: 'Remove the stored model',
  removeMini: 'Remove the label model',
  manual: 'Search in the manual',
  removeManual: 'Remove the search files',
  confirmRemove: 'Remove the model from this device? It will have to be downloaded again.',
  removePartial: (size: string) => `Remove the partial download (${size})`,
  confirmRemovePartial: 'Remove what has been downloaded so far? The next download will start from the beginning.',
  modelNotKept: 'The browser did not store the model. Free some space, and use a normal window, not a private one.',
};

const chinese: typeof english = {
  useLarge: '试用更大的对话模型：英文更好，1.1 GB，适合电脑',
  useSmall: '换回小的对话模型',
  removeModel: '删除已保存的模型',
  removeMini: '删除标注模型',
  manual: '手册搜索',
  removeManual: '删除搜索文件',
  confirmRemove: '要从本机删除模型吗？之后需要重新下载。',
  removePartial: (size) => `删除未完成的下载（${size}）`,
  confirmRemovePartial: '要删除已下载的部分吗？下次将从头开始下载。',
  modelNotKept: '浏览器未能保存模型。请腾出一些空间，并使用非隐私窗口。',
};

/** What the device panel says about the stored models. */
export const STORAGE_WORDS: Record<Language, typeof english> = { en: english, zh: chinese };
