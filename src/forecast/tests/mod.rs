//! Real repositories, forecast in this process.

mod branches;
mod breaks;
mod conflicts;
mod random;
mod unknown;

use std::fs;
use std::path::{Path, PathBuf};

use super::*;
use crate::checkout::{Checkout, Git};
use crate::protocol::{BranchState, LineChange, Merge, RepoPath, Timestamp};

struct Repo {
    folder: tempfile::TempDir,
}

fn numbers(name: &str) -> String {
    (1..=30).map(|number| format!("{name} {number}\n")).collect()
}

impl Repo {
    /// `main` has the files `f`, `g` and `d/x`, of thirty lines each.
    fn new(worktrees: &[&str]) -> Self {
        let repo = Self { folder: tempfile::tempdir().unwrap() };
        repo.git(".", "init -q -b main main");
        ["f", "g", "d/x"].iter().for_each(|name| repo.write("main", name, &numbers(name)));
        repo.commit("main");
        worktrees
            .iter()
            .for_each(|name| drop(repo.git("main", &format!("worktree add -q -b {name} ../{name}"))));
        repo
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn checkout(&self, name: &str) -> Checkout {
        Checkout::discover(&self.path(name)).unwrap()
    }

    fn try_git(&self, folder: &str, args: &str) -> Result<String, crate::checkout::GitError> {
        let git = Git::new(&self.path(folder), &["-c", "user.name=a", "-c", "user.email=a@example.com"]);
        let git =
            git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_NO_LAZY_FETCH", "0").env("GIT_EDITOR", "true");
        git.args(args.split(' ')).text()
    }

    #[track_caller]
    fn git(&self, folder: &str, args: &str) -> String {
        self.try_git(folder, args).unwrap()
    }

    fn write(&self, folder: &str, name: &str, text: &str) {
        let file = self.path(folder).join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    /// Replaces one line, from 1.
    fn edit(&self, folder: &str, name: &str, line: usize, text: &str) {
        let old = fs::read_to_string(self.path(folder).join(name)).unwrap();
        let lines = old
            .lines()
            .zip(1..)
            .map(|(old, number)| format!("{}\n", if number == line { text } else { old }));
        self.write(folder, name, &lines.collect::<String>());
    }

    fn commit(&self, folder: &str) {
        self.git(folder, "add -A");
        self.git(folder, "commit -q --allow-empty -m Work");
    }

    fn forecaster(&self, folder: &str) -> Forecaster {
        Forecaster::open(&self.checkout(folder), &self.path("cache")).unwrap()
    }

    fn forecast(&self) -> Forecast {
        self.forecaster("main").survey(&Options::default()).unwrap()
    }

    /// Each pair that is not clean, as `a+b verdict path…`.
    fn trouble(&self) -> Vec<String> {
        trouble(&self.forecast())
    }
}

fn trouble(forecast: &Forecast) -> Vec<String> {
    let name = |id: &crate::protocol::CheckoutId| {
        forecast.side(id).map_or_else(|| id.to_string(), |side| side.name().to_string())
    };
    let describe = |pair: &Pair| {
        let paths: String = pair.paths(pair.merge()).iter().map(|path| format!(" {path}")).collect();
        format!("{}+{} {}{paths}", name(&pair.trial.a), name(&pair.trial.b), pair.merge())
    };
    forecast.pairs.iter().filter(|pair| pair.merge() != Merge::Clean).map(describe).collect()
}

fn side<'a>(forecast: &'a Forecast, name: &str) -> &'a Side {
    forecast.sides.iter().rfind(|side| &*side.name() == name).unwrap()
}

fn path(text: &str) -> RepoPath {
    RepoPath::parse(text).unwrap()
}

fn files_under(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        if path.is_dir() { files_under(&path) } else { vec![(path.clone(), fs::read(path).unwrap())] }
    };
    let mut files: Vec<_> = entries.flat_map(read).collect();
    files.sort();
    files
}
