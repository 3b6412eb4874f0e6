//! Generated TypeScript repositories.

use std::path::PathBuf;

use crate::support::{Sandbox, write};

/// About 10 kB.
pub const LARGE_MODULE: usize = 36;
const SMALL_MODULE: usize = 10;

pub fn path_of(module: usize) -> String {
    format!("src/area{}/module{module}.ts", module / 25)
}

pub fn name_of(module: usize, function: usize) -> String {
    format!("priceOrder{module}Step{function}")
}

/// Eight modules import each one's first function, and call it.
pub fn source_of(module: usize, functions: usize) -> String {
    let parent = module / 8;
    let (imported, from) = (name_of(parent, 0), path_of(parent).replace("src/", "../").replace(".ts", ""));
    let import =
        if module == 0 { String::new() } else { format!("import {{ {imported} }} from '{from}';\n") };
    let function = |index| {
        format!(
            "
/** Prices one step of an order, and rounds it to cents. */
export function {}(amounts: number[], rate: number): number {{
  const taxed = amounts.filter((amount) => amount > 0).map((amount) => amount * (1 + rate));
  return Math.round((taxed.length + {imported}(taxed, rate / 2)) * 100) / 100;
}}
",
            name_of(module, index)
        )
    };
    std::iter::once(import).chain((0..functions).map(function)).collect()
}

/// A repository of `modules` files of 3 kB, the second of which has 10 kB.
pub fn create(sandbox: &Sandbox, modules: usize) -> PathBuf {
    let repo = sandbox.repo("shop", &[("package.json", r#"{"name": "shop"}"#)]);
    for module in 0..modules {
        write(
            &repo,
            &path_of(module),
            &source_of(module, if module == 1 { LARGE_MODULE } else { SMALL_MODULE }),
        );
    }
    sandbox.commit(&repo, "Add the modules");
    repo
}

/// 260 files in five worktrees, each with a commit of its own.
pub fn with_worktrees(sandbox: &Sandbox) -> PathBuf {
    let repo = create(sandbox, 259);
    for (index, name) in ["billing", "search", "login", "export"].into_iter().enumerate() {
        let (worktree, module) = (sandbox.worktree(&repo, name), 100 + index);
        write(&worktree, &path_of(module), &source_of(module, SMALL_MODULE + 1));
        sandbox.commit(&worktree, "Add a step");
    }
    repo
}
