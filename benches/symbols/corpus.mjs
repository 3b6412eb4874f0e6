// Fetches the compiler and the packages of packages.json into a cache folder, once.
// Run by itself, it prints the path of each source file, one a line.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const COMPILER = "typescript@5.9.3";
const SOURCE = /\.([cm]?[jt]s|[jt]sx)$/;

export const CACHE_OPTION = /** @type {const} */ ({
  cache: { type: "string", default: path.join(tmpdir(), "agentmash-symbols-bench") },
});

/**
 * The folder that holds a package of npm.
 * @param {string} cache
 * @param {string} name with its version
 */
function unpacked(cache, name) {
  const folder = path.resolve(cache, name.replace("/", "+"));
  if (!fs.existsSync(folder)) {
    console.error(`fetching ${name}`);
    fs.mkdirSync(cache, { recursive: true });
    const cwd = fs.mkdtempSync(path.join(cache, "partial-"));
    const archive = execFileSync("npm", ["pack", "--silent", name], { cwd, encoding: "utf8" }).trim();
    execFileSync("tar", ["xf", archive, "--strip-components=1"], { cwd });
    fs.rmSync(path.join(cwd, archive));
    fs.renameSync(cwd, folder);
  }
  return folder;
}

/**
 * @param {string} cache
 * @returns {typeof import("typescript")}
 */
export function compiler(cache) {
  return createRequire(import.meta.url)(unpacked(cache, COMPILER));
}

/**
 * The source files of each package, in order.
 * @param {string} cache
 * @returns {Map<string, string[]>}
 */
export function corpus(cache) {
  /** @type {Record<string, string[]>} */
  const packages = JSON.parse(fs.readFileSync(new URL("packages.json", import.meta.url), "utf8"));
  /** @param {string} folder */
  const sources = (folder) =>
    fs
      .readdirSync(folder, { recursive: true, encoding: "utf8" })
      .map((file) => path.join(folder, file))
      .filter((file) => SOURCE.test(file) && fs.statSync(file).isFile())
      .sort();
  return new Map(
    Object.entries(packages).map(([name, folders]) => [
      name,
      folders.flatMap((folder) => sources(path.join(unpacked(cache, name), folder))),
    ]),
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { cache } = parseArgs({ options: CACHE_OPTION }).values;
  compiler(cache);
  console.log([...corpus(cache).values()].flat().join("\n"));
}
