import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default defineConfig(
  { ignores: ['.cache', 'pkg', 'release', 'site', '**/target', 'www/wasm'] },
  js.configs.recommended,
  {
    // Tests and benchmarks run in Node and hand functions to a page, so they see both sets of names.
    files: ['**/*.{js,mjs}'],
    languageOptions: { globals: { ...globals.node, ...globals.browser, ...globals.serviceworker } },
    rules: { 'no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      // An aborted call rejects with the signal's reason, which may be any value.
      '@typescript-eslint/prefer-promise-reject-errors': 'off',
    },
  },
  { rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
);
