//! `paths` and `baseUrl` of `tsconfig.json` and `jsconfig.json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Tree, closest, read_json};
use crate::protocol::RepoPath;
use crate::radar::tree::join;

/// Ends a cycle of `extends`.
const MAX_EXTENDS: usize = 8;

#[derive(Default)]
pub struct Aliases {
    base_url: Option<RepoPath>,
    /// With the folder of the file that sets them.
    paths: Option<(RepoPath, BTreeMap<String, Vec<String>>)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    extends: Option<Extends>,
    compiler_options: Options,
    references: Vec<Project>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Extends {
    One(String),
    Many(Vec<String>),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    base_url: Option<String>,
    paths: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Deserialize)]
struct Project {
    path: String,
}

/// The aliases of the config in `folder`, then those of the configs beside it that it refers to.
pub fn read(tree: &Tree, folder: &RepoPath) -> Vec<Aliases> {
    let mut files = ["tsconfig.json", "jsconfig.json"].into_iter().filter_map(|name| join(folder, name));
    let Some(config) = files.find_map(|file| read_json::<Config>(tree, &file)) else { return Vec::new() };
    let referred = config.references.iter().filter_map(|project| join(folder, &project.path));
    let beside = referred.filter(|file| file.parent().unwrap_or_default() == *folder);
    let others: Vec<Config> = beside.filter_map(|file| read_json(tree, &file)).collect();
    let aliases_of = |config| {
        let mut aliases = Aliases::default();
        aliases.apply(tree, folder, config, &mut { MAX_EXTENDS });
        aliases
    };
    std::iter::once(config).chain(others).map(aliases_of).collect()
}

impl Aliases {
    fn apply(&mut self, tree: &Tree, folder: &RepoPath, config: Config, extends_left: &mut usize) {
        let parents = match config.extends {
            Some(Extends::One(parent)) => vec![parent],
            Some(Extends::Many(parents)) => parents,
            None => Vec::new(),
        };
        for parent in parents.iter().filter(|parent| parent.starts_with('.')) {
            let file = join(folder, &format!("{}.json", parent.trim_end_matches(".json")));
            if let Some(file) = file.filter(|_| *extends_left > 0)
                && let Some(config) = read_json(tree, &file)
            {
                *extends_left -= 1;
                self.apply(tree, &file.parent().unwrap_or_default(), config, extends_left);
            }
        }
        if let Some(base_url) = config.compiler_options.base_url {
            self.base_url = join(folder, &base_url);
        }
        if let Some(paths) = config.compiler_options.paths {
            self.paths = Some((folder.clone(), paths));
        }
    }

    /// Where `specifier` may lead, in the order that the compiler tries.
    pub fn targets(&self, specifier: &str) -> Vec<RepoPath> {
        let mut targets = Vec::new();
        if let Some((folder, paths)) = &self.paths
            && let Some((patterns, matched)) = closest(paths.iter(), specifier)
        {
            let base = self.base_url.as_ref().unwrap_or(folder);
            targets
                .extend(patterns.iter().filter_map(|pattern| join(base, &pattern.replacen('*', matched, 1))));
        }
        targets.extend(self.base_url.as_ref().and_then(|base| join(base, specifier)));
        targets
    }
}
