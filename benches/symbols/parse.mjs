// Times the TypeScript compiler's parser over the corpus, and prints {"files","bytes","seconds"}.
// Starting Node, loading the compiler and reading the files are not counted.

import fs from "node:fs";
import { parseArgs } from "node:util";

import { CACHE_OPTION, compiler, corpus } from "./corpus.mjs";

const { cache } = parseArgs({ options: CACHE_OPTION }).values;
const ts = compiler(cache);
const files = [...corpus(cache).values()].flat().map((name) => ({ name, text: fs.readFileSync(name, "utf8") }));
// The parser's fastest setting: no parent links, and no documentation comments.
const options = { languageVersion: ts.ScriptTarget.Latest, jsDocParsingMode: ts.JSDocParsingMode.ParseNone };

const start = performance.now();
for (const { name, text } of files) ts.createSourceFile(name, text, options);
const seconds = (performance.now() - start) / 1000;

const bytes = files.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
console.log(JSON.stringify({ files: files.length, bytes, seconds }));
