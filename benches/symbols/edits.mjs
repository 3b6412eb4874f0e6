// Makes edits whose symbol and kind are known from the compiler's syntax tree, and asks `symbols` for them.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

/** @import TS from "typescript" */

/**
 * @typedef {object} Target a function or method that has a body, and is alone under its name
 * @property {string} symbol
 * @property {TS.Node} whole
 * @property {TS.Identifier} name
 * @property {TS.FunctionLikeDeclaration} code
 *
 * @typedef {{ start: number, end: number, text: string }} Splice
 * @typedef {{ label: string, splices: Splice[], expected: string[] }} Edit
 */

/**
 * @param {typeof TS} ts
 * @param {TS.SourceFile} file
 * @returns {Target[]}
 */
function targetsIn(ts, file) {
  /** @type {{ symbol: string, whole: TS.Node, name: TS.Identifier, code?: TS.Node }[]} */
  const declared = [];
  /** @type {(whole: TS.Node, name?: TS.Node, code?: TS.Node, owner?: string) => void} */
  const note = (whole, name, code, owner = "") => {
    if (name && ts.isIdentifier(name)) declared.push({ symbol: owner + name.text, whole, name, code });
  };
  for (const statement of file.statements) {
    if (ts.isVariableStatement(statement)) {
      const variables = statement.declarationList.declarations;
      for (const { name, initializer, type } of variables) {
        note(statement, name, variables.length === 1 && !type ? initializer : undefined);
      }
    } else {
      note(statement, /** @type {TS.DeclarationStatement} */ (statement).name, statement);
    }
    if (ts.isClassDeclaration(statement) && statement.name) {
      for (const member of statement.members) {
        const code = ts.isPropertyDeclaration(member) && !member.type ? member.initializer : member;
        note(member, member.name, ts.isAccessor(member) ? undefined : code, `${statement.name.text}.`);
      }
    }
  }
  return declared.flatMap(({ code, ...target }) => {
    const isAlone = declared.filter((other) => other.symbol === target.symbol).length === 1;
    const callable = /** @type {TS.FunctionLikeDeclaration} */ (code);
    return isAlone && ts.isFunctionLike(code) && callable.body ? [{ ...target, code: callable }] : [];
  });
}

/**
 * Every kind of edit that fits a target, by its label.
 * @param {typeof TS} ts
 * @param {TS.SourceFile} file
 * @param {Target} target
 * @returns {Edit[]}
 */
function editsOf(ts, file, { symbol, whole, name, code }) {
  /** @type {(start: number, text: string, end?: number) => Splice} */
  const splice = (start, text, end = start) => ({ start, end, text });
  const owner = symbol.slice(0, -name.text.length);
  const body = /** @type {TS.Node} */ (code.body);
  const inBody = ts.isBlock(body)
    ? [splice(body.getStart() + 1, "\nconsole.count();")]
    : [splice(body.getStart(), "(console.count(), "), splice(body.end, ")")];
  const { parameters } = code;
  const hasParentheses = file.text[parameters.pos - 1] === "(" && parameters[0]?.name.getText() !== "this";
  const newParameter = splice(parameters.pos, parameters.length ? "freshParameter, " : "freshParameter");
  const newName = splice(name.getStart(), "freshName", name.end);
  const newCode = `\n\n${owner ? "" : "function "}freshCode(left, right) { while (left--) right *= 7; }\n`;
  const removal = splice(whole.getFullStart(), "", whole.end);
  const typed = parameters.find((parameter) => parameter.type && !parameter.dotDotDotToken)?.type;
  const last = parameters.at(-1);
  const flags = ts.getCombinedModifierFlags(/** @type {TS.Declaration} */ (name.parent));
  const isExported = !owner && (flags & ts.ModifierFlags.ExportDefault) === ts.ModifierFlags.Export;
  const reexport = { ...removal, text: `\nexport { ${symbol} } from "./fresh";` };
  const renamed = `${symbol} renamed ${owner}freshName`;

  /** @type {[string, Splice[] | false | undefined, ...string[]][]} */
  const edits = [
    ["body", inBody, `${symbol} body`],
    ["new parameter", hasParentheses && [newParameter], `${symbol} signature`],
    ["new parameter and body", hasParentheses && [newParameter, ...inBody], `${symbol} signature`],
    ["dropped parameter", hasParentheses && last && [splice(last.pos, "", parameters.end)], `${symbol} signature`],
    ["parameter type", typed && [splice(typed.getStart(), "FreshType", typed.end)], `${symbol} signature`],
    ["rename", [newName], renamed],
    ["removal", [removal], `${symbol} removed`],
    ["move", isExported && [reexport], `${symbol} moved`],
    ["addition", [splice(whole.end, newCode)], `${owner}freshCode added`],
    ["replacement", [{ ...removal, text: newCode }], `${symbol} removed`, `${owner}freshCode added`],
    ["new import", ts.isExternalModule(file) && [splice(file.end, '\nimport "./fresh";\n')]],
  ];
  return edits.flatMap(([label, splices, ...expected]) => (splices ? [{ label, splices, expected }] : []));
}

/** @type {(text: string, splices: Splice[]) => string} */
const spliced = (text, splices) =>
  splices.reduceRight((edited, { start, end, text }) => edited.slice(0, start) + text + edited.slice(end), text);

/**
 * Makes one edit in a file, prints it if `symbols` answers otherwise, and says how it went.
 * @param {typeof TS} ts
 * @param {string} binary
 * @param {string} source
 * @param {string} scratch
 * @param {<T>(choices: T[]) => T} pick
 * @returns {{ label: string, verdict: "right" | "wrong" | "unplaced" } | undefined} nothing if it has no function
 */
export function tryEdit(ts, binary, source, scratch, pick) {
  const file = ts.createSourceFile(source, fs.readFileSync(source, "utf8"), ts.ScriptTarget.Latest, true);
  const targets = targetsIn(ts, file);
  if (!targets.length) return undefined;
  const target = pick(targets);
  const { label, splices, expected } = pick(editsOf(ts, file, target));
  const edited = path.join(scratch, path.basename(source));
  fs.writeFileSync(edited, spliced(file.text, splices));
  const output = execFileSync(binary, ["symbols", "--json", "--before", source, edited], { encoding: "utf8" });
  /** @type {{ changes: { name: string, kind: string, renamed_to?: string }[], error?: string }} */
  const { changes, error } = JSON.parse(output);
  const given = changes.map(({ name, kind, renamed_to }) => [name, kind, renamed_to].filter(Boolean).join(" "));
  const isWrong = given.some((change) => !expected.includes(change));
  const verdict = isWrong ? "wrong" : given.length < expected.length ? "unplaced" : "right";
  if (verdict !== "right") {
    console.log(`${verdict.toUpperCase()} ${source}: ${label} of ${target.symbol}`);
    console.log(`    expected [${expected.join("; ")}], given [${given.join("; ")}] ${error ?? ""}`);
  }
  return { label, verdict };
}
