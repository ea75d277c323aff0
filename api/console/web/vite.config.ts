import { defineConfig } from "vite";

export default defineConfig({
  base: "/console/",
  esbuild: { jsx: "automatic", jsxImportSource: "preact" },
  build: {
    outDir: "../dist",
    emptyOutDir: true,
    target: "es2022",
    cssCodeSplit: false,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    rollupOptions: {
      output: {
        // Names without hashes keep a rebuild's diff to the files that changed.
        entryFileNames: "[name].js",
        chunkFileNames: "[name].js",
        assetFileNames: "[name][extname]",
        // What every screen shares is one file with unshortened exports, so that a change to it leaves theirs alone.
        manualChunks: (id) => (/\/src\/(ui|api)\/|\/node_modules\//.test(id) ? "shared" : undefined),
        minifyInternalExports: false,
      },
    },
  },
});
