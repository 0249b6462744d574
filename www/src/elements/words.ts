import type { Language } from '../index.js';

const english = {
  conversation: 'Conversation',
  message: 'Message',
  placeholder: 'Write a message…',
  send: 'Send',
  stop: 'Stop',
  newChat: 'New chat',
  you: 'You:',
  assistant: 'Assistant:',
  waitingForModel: 'Waiting for the model…',
  thinking: 'Thinking…',
  stopped: 'Stopped',
  cutShort: 'Cut at the length limit',
  fixedReply: 'Fixed reply, not from the model',
  byKeyword: 'by keyword',
  confidence: 'confidence',
  askTitle: 'This runs on your device',
  askDetail: 'The model is downloaded once and kept in this browser. No server reads your text.',
  download: (size?: string) => (size ? `Download model (${size})` : 'Download model (size unknown)'),
  start: 'Start the model',
  starting: 'Starting the model…',
  phases: {
    download: 'Downloading the model…',
    load: 'Loading the model…',
    wait: 'Another tab is downloading the model…',
  },
  progress: (loaded: string, total: string) => `${loaded} of ${total}`,
  cancel: 'Cancel',
  failed: 'The model could not be loaded',
  retry: 'Try again',
};

export type Words = typeof english;

const chinese: Words = {
  conversation: '对话',
  message: '消息',
  placeholder: '输入消息…',
  send: '发送',
  stop: '停止',
  newChat: '新对话',
  you: '你：',
  assistant: '助手：',
  waitingForModel: '正在等待模型…',
  thinking: '正在思考…',
  stopped: '已停止',
  cutShort: '已达长度上限',
  fixedReply: '固定回复，并非模型生成',
  byKeyword: '按关键词判断',
  confidence: '置信度',
  askTitle: '在你的设备上运行',
  askDetail: '模型只需下载一次，之后保存在此浏览器中。你的文字不经过任何服务器。',
  download: (size) => `下载模型（${size ?? '大小未知'}）`,
  start: '启动模型',
  starting: '正在启动模型…',
  phases: {
    download: '正在下载模型…',
    load: '正在加载模型…',
    wait: '另一个标签页正在下载模型…',
  },
  progress: (loaded, total) => `${loaded} / ${total}`,
  cancel: '取消',
  failed: '模型加载失败',
  retry: '重试',
};

export const WORDS: Record<Language, Words> = { en: english, zh: chinese };

/** The supported language nearest to a tag such as `zh-Hans-CN`. */
export function languageOf(tag: string | null | undefined): Language {
  return /^zh\b/i.test(tag ?? '') ? 'zh' : 'en';
}

export function formatBytes(bytes: number): string {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;
}

export function formatPercent(share: number): string {
  return `${Math.round(share * 100)}%`;
}
