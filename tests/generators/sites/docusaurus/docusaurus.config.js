export default {
  title: 'Kettle shop',
  url: 'https://example.com',
  baseUrl: '/',
  onBrokenLinks: 'ignore',
  presets: [['classic', { docs: { editUrl: 'https://example.com/' }, blog: { feedOptions: { type: null } } }]],
  themeConfig: { footer: { copyright: 'Copyright 2024 Kettle shop' } },
};
