//! The settings that we need from git's configuration, as git itself reads them.
//!
//! Every hook needs them, and starting git would double its time. So the answer is kept, in memory
//! and in the cache folder, until one of the files that it depends on changes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::git::fields;
use super::{Checkout, GitError};
use crate::machine::lock;
use crate::protocol::short_digest;

/// The includes are asked for only to learn which files to keep an eye on.
const KEYS: &str = r"^(user\.email|core\.(excludesfile|bare)|remote\..*\.promisor|include(if\..*)?\.path)$";
/// File times move in ticks, so a file that was written this recently may change again unnoticed.
const TICK: Duration = Duration::from_millis(20);

static CACHE_FOLDER: OnceLock<PathBuf> = OnceLock::new();
static KNOWN: Mutex<BTreeMap<PathBuf, Config>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Default, Serialize, Deserialize)]
struct Config {
    email: Option<String>,
    excludes_file: Option<PathBuf>,
    is_bare: bool,
    is_partial: bool,
    /// The files that it came from, or would come from if they existed.
    sources: Vec<PathBuf>,
    /// Of those files and of the environment, when git was asked.
    fingerprint: String,
}

/// Lets later processes use what this one learns from git.
pub fn cache_config_in(folder: PathBuf) {
    let _ = CACHE_FOLDER.set(folder);
}

impl Checkout {
    pub fn user_email(&self) -> Result<Option<String>, GitError> {
        Ok(self.config()?.email)
    }

    /// Whether a setting is on, or `None` if it is not set. Unlike the others, this always starts git.
    pub fn is_configured(&self, key: &str) -> Result<Option<bool>, GitError> {
        let value = self.git(&["config", "--type=bool-or-str", "--get", key]).line()?;
        Ok(value.map(|value| value != "false"))
    }

    /// The user's own ignore file. If git cannot say, the one that it uses by default.
    pub(super) fn excludes_file(&self) -> Option<PathBuf> {
        self.config().ok().and_then(|config| config.excludes_file).or_else(|| user_file("ignore"))
    }

    /// Whether this is only the folder around a bare repository, whose work trees are all linked ones.
    pub(super) fn is_bare(&self) -> bool {
        self.git_dir == self.common_dir && self.config().is_ok_and(|config| config.is_bare)
    }

    /// Whether the clone was made with `--filter`, and so may lack files that its commits name.
    pub(super) fn is_partial(&self) -> Result<bool, GitError> {
        Ok(self.config()?.is_partial)
    }

    /// Where the main worktree was last seen, for a git folder that is kept apart from it. Git itself
    /// has no record that leads there from a linked worktree. Asked of the main worktree, it renews the note.
    pub(super) fn noted_main_root(&self) -> Option<PathBuf> {
        let note = self.main_root_note()?;
        let noted = std::fs::read(&note).ok().map(|bytes| PathBuf::from(OsString::from_vec(bytes)));
        if self.git_dir == self.common_dir && noted.as_ref() != Some(&self.root) {
            let _ = crate::machine::dirs::write_private(&note, self.root.as_os_str().as_bytes());
        }
        noted
    }

    fn main_root_note(&self) -> Option<PathBuf> {
        let folder = CACHE_FOLDER.get().filter(|_| !self.common_dir.ends_with(".git"))?;
        Some(folder.join(format!("main-{}", self.clone_id())))
    }

    fn config(&self) -> Result<Config, GitError> {
        let is_current = |config: &Config| config.fingerprint == fingerprint(&config.sources);
        let remembered = lock(&KNOWN).get(&self.git_dir).cloned();
        if let Some(config) = remembered.filter(is_current) {
            return Ok(config);
        }
        let file = CACHE_FOLDER.get().map(|folder| folder.join(&*self.id()));
        let cached = file.as_ref().and_then(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok());
        let config = match cached.filter(is_current) {
            Some(config) => config,
            None => self.ask_for_config()?.saved_to(file.as_deref()),
        };
        lock(&KNOWN).insert(self.git_dir.clone(), config.clone());
        Ok(config)
    }

    fn ask_for_config(&self) -> Result<Config, GitError> {
        let asked = SystemTime::now();
        let git = self.git(&["config", "-z", "--show-origin", "--type=path", "--get-regexp", KEYS]);
        let listing = git.output([0, 1])?.stdout;
        let named =
            ["GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"].map(|name| std::env::var_os(name).map(PathBuf::from));
        let users = [std::env::home_dir().map(|home| home.join(".gitconfig")), user_file("config")];
        // An `includeIf` can depend on the branch, which `HEAD` names.
        let own = ["config.worktree", "HEAD"].map(|name| self.git_dir.join(name));
        let mut sources = vec!["/etc/gitconfig".into(), self.common_dir.join("config")];
        sources.extend(named.into_iter().chain(users).flatten().chain(own));
        let mut config = Config { sources, ..Config::default() };
        let mut fields = fields(&listing).map(String::from_utf8_lossy);
        while let (Some(origin), Some(entry)) = (fields.next(), fields.next()) {
            let origin = self.root.join(origin.trim_start_matches("file:"));
            match entry.split_once('\n') {
                Some(("user.email", email)) => config.email = Some(email.into()),
                Some(("core.excludesfile", file)) => config.excludes_file = Some(self.root.join(file)),
                Some(("core.bare", value)) => config.is_bare = ["true", "yes", "on", "1"].contains(&value),
                Some((key, _)) if key.ends_with(".promisor") => config.is_partial = true,
                Some((_, included)) => config.sources.push(origin.with_file_name(included)),
                None => {}
            }
            config.sources.push(origin);
        }
        let is_fresh = |file: &PathBuf| {
            file.metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|at| at + TICK > asked && at <= SystemTime::now())
        };
        if !config.sources.iter().any(is_fresh) {
            config.fingerprint = fingerprint(&config.sources);
        }
        Ok(config)
    }
}

impl Config {
    /// A copy that is missing or cut short only means that git is asked again.
    fn saved_to(self, file: Option<&Path>) -> Self {
        if let Some((file, folder)) = file.zip(file.and_then(Path::parent)) {
            let _ = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
            let _ = std::fs::write(file, serde_json::to_vec(&self).unwrap_or_default());
        }
        self
    }
}

/// Differs once any of the files has changed, or the variables that lead git to its configuration.
pub(super) fn fingerprint(sources: &[PathBuf]) -> String {
    let stamp =
        |file: &PathBuf| file.metadata().ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
    let stamps: Vec<_> = sources.iter().map(stamp).collect();
    let is_gits = |name: &str| name.starts_with("GIT_CONFIG") || name == "HOME" || name == "XDG_CONFIG_HOME";
    let variables: BTreeMap<_, _> =
        std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_gits)).collect();
    short_digest(format!("{stamps:?}{variables:?}").as_bytes())
}

/// A file in the user's git folder, `~/.config/git`.
fn user_file(name: &str) -> Option<PathBuf> {
    let configured = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    let folder = configured.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")))?;
    Some(folder.join("git").join(name))
}
