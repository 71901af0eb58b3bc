import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    languageOptions: {
      globals: { console: false, fetch: false, process: false, URL: false, URLSearchParams: false },
    },
  },
];
