export default { title: 'Kettle shop', themeConfig: { editLink: { pattern: 'https://example.com/:path' }, sidebar: [{ text: 'Setting up', link: '/help/setup' }] } };
