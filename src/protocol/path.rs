//! Paths inside a repository.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

const MAX_CHARS: usize = 1024;

const LOCKFILES: &[&str] = &[
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "packages.lock.json",
    "bun.lockb",
    "go.sum",
    "go.work.sum",
    "gradle.lockfile",
];
const GENERATED_ENDINGS: &[&str] = &[
    ".lock",
    ".min.js",
    ".min.css",
    ".js.map",
    ".pb.go",
    "_pb2.py",
    "_pb2_grpc.py",
    ".g.cs",
    ".Designer.cs",
    ".gen.ts",
    ".gen.go",
];
const SECRET_NAMES: &[&str] = &[
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    ".dev.vars",
    "credentials",
    "credentials.json",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
    "secrets.toml",
    "kubeconfig",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const SECRET_EXTENSIONS: &[&str] =
    &["env", "key", "pem", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "tfvars", "tfstate"];

/// A path relative to the root of a work tree, with `/` between its segments. It cannot leave the
/// tree by its spelling. The default is the root itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoPath(Arc<str>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("the path must be relative to the repository's root, with no `..`")]
    NotRelative,
    #[error("the path is empty")]
    Empty,
    #[error("the path is longer than {MAX_CHARS} characters")]
    TooLong,
}

impl RepoPath {
    pub fn parse(text: &str) -> Result<Self, PathError> {
        if text.chars().count() > MAX_CHARS {
            return Err(PathError::TooLong);
        }
        let text = text.replace('\\', "/");
        let has_drive = matches!(text.as_bytes(), [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
        let segments: Vec<&str> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if has_drive || text.starts_with('/') || text.starts_with("~/") || segments.contains(&"..") {
            return Err(PathError::NotRelative);
        }
        if segments.is_empty() {
            return Err(PathError::Empty);
        }
        Ok(Self(super::intern::intern(&segments.join("/"))))
    }

    pub fn file_name(&self) -> &str {
        self.rsplit_once('/').map_or(self, |(_, name)| name)
    }

    /// The folder that holds this path, or `None` at the top level.
    pub fn parent(&self) -> Option<Self> {
        self.rsplit_once('/').map(|(folder, _)| Self(folder.into()))
    }

    pub fn extension(&self) -> Option<&str> {
        self.file_name().rsplit_once('.').map(|(_, extension)| extension)
    }

    /// Whether `other` is this path or lies below it.
    pub fn covers(&self, other: &Self) -> bool {
        other.strip_prefix(&**self).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Lockfiles and tool output, which are regenerated rather than merged.
    pub fn is_generated(&self) -> bool {
        let name = self.file_name();
        LOCKFILES.contains(&name)
            || GENERATED_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || name.contains(".generated.")
            || self.split('/').any(|segment| segment == "__generated__")
    }

    /// Files that by their name hold passwords or keys. Their text is never copied or quoted.
    pub fn holds_secrets(&self) -> bool {
        let name = self.file_name().to_ascii_lowercase();
        name.starts_with(".env")
            || SECRET_NAMES.contains(&&*name)
            || name.rsplit_once('.').is_some_and(|(_, extension)| SECRET_EXTENSIONS.contains(&extension))
    }
}

impl std::ops::Deref for RepoPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::str::FromStr for RepoPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        Self::parse(text)
    }
}

impl TryFrom<String> for RepoPath {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        Self::parse(&text)
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_path_are_equal() {
        for text in ["src/a.ts", "./src//a.ts", "src\\a.ts", "src/./a.ts/"] {
            assert_eq!(&*RepoPath::parse(text).unwrap(), "src/a.ts");
        }
    }

    #[test]
    fn a_path_cannot_leave_the_tree() {
        for text in ["/etc/passwd", "C:\\x", "//host/x", "~/x", "a/../../b"] {
            assert_eq!(RepoPath::parse(text), Err(PathError::NotRelative), "{text}");
        }
    }

    #[test]
    fn secrets_are_told_by_the_files_name() {
        let holds = |text| RepoPath::parse(text).unwrap().holds_secrets();
        assert!(
            ["web/.env.production", ".envrc", "prod.env", "tls/Server.KEY", "id_rsa"].into_iter().all(holds)
        );
        assert!(
            !["src/env.ts", "key.rs", "id_rsa.pub", "credentials.rs", ".env/notes.md"].into_iter().any(holds)
        );
    }

    #[test]
    fn a_folder_covers_its_subtree_but_not_a_longer_name() {
        let path = |text| RepoPath::parse(text).unwrap();
        assert!(path("src/model").covers(&path("src/model/user.ts")));
        assert!(!path("src/model").covers(&path("src/models/user.ts")));
    }
}
