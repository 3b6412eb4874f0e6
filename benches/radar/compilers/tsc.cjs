// The TypeScript compiler over the current folder, speaking the protocol of helper.py.

const fs = require("node:fs");
const { relative, resolve } = require("node:path");
const ts = require(process.argv[2]);

const config = ts.parseJsonConfigFileContent(JSON.parse(fs.readFileSync("tsconfig.json")), ts.sys, resolve("."));
let edit = { version: 0 };

const service = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => true,
  getCompilationSettings: () => ({ ...config.options, types: [] }),
  getDefaultLibFileName: ts.getDefaultLibFilePath,
  getScriptFileNames: () => config.fileNames,
  getScriptVersion: (file) => (file === edit.file ? String(edit.version) : "0"),
  getScriptSnapshot: (file) => ts.ScriptSnapshot.fromString(file === edit.file ? edit.text : ts.sys.readFile(file)),
});

const sourceOf = (file) => service.getProgram().getSourceFile(resolve(file));

function point(file, offset) {
  const { line, character } = sourceOf(file).getLineAndCharacterOfPosition(offset);
  return [line, character];
}

function errors({ files, path, text }) {
  edit = { file: resolve(path), text, version: edit.version + 1 };
  return files.filter(sourceOf).flatMap((file) =>
    service
      .getSemanticDiagnostics(resolve(file))
      .map(({ start, length, messageText }) => [
        file,
        point(file, start),
        point(file, start + length),
        messageText.messageText ?? messageText,
      ]),
  );
}

function references({ path, at }) {
  edit = { version: edit.version };
  const found = service.getReferencesAtPosition(resolve(path), sourceOf(path).getPositionOfLineAndCharacter(...at));
  return (found ?? [])
    .filter(({ fileName, textSpan }) => !ts.isInComment(sourceOf(fileName), textSpan.start))
    .map(({ fileName, textSpan }) => [relative(".", fileName), point(fileName, textSpan.start)]);
}

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const request = JSON.parse(line);
    console.log(JSON.stringify({ errors, references }[request.ask](request)));
  });
