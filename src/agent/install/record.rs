//! Changing a user's file, with a backup that can undo it byte for byte.

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use crate::agent::settings::launch::NAME;
use crate::agent::settings::{Scope, SettingsFile, is_hollow};
use crate::client::{Dirs, dirs};
use crate::protocol::{ContentHash, short_digest};

const MAX_LINKS: usize = 40;

/// A file as it was before `init`.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Backup {
    path: PathBuf,
    /// `None` when there was no such file.
    original: Option<String>,
    /// While the file still has this content, `original` is what to go back to.
    written: ContentHash,
    /// Deepest first.
    created_folders: Vec<PathBuf>,
}

/// What is to become of one file.
#[derive(Debug)]
pub struct Rewrite {
    pub path: PathBuf,
    pub purpose: &'static str,
    /// Where `path` leads. A link stays a link.
    real_path: PathBuf,
    before: Option<String>,
    after: Option<String>,
    /// For a file that does not exist yet.
    mode: u32,
    backup: Option<Backup>,
    is_removal: bool,
}

impl Rewrite {
    pub fn adding(dirs: &Dirs, file: &SettingsFile, scope: Scope) -> anyhow::Result<Self> {
        let mut rewrite = Self::of(dirs, file, scope)?;
        let after = file.with_ours(rewrite.before.as_deref().unwrap_or_default())?;
        let missing = rewrite.real_path.ancestors().skip(1).take_while(|folder| !folder.exists());
        let earlier = rewrite.backup.iter().flat_map(|backup| backup.created_folders.clone());
        rewrite.backup = Some(Backup {
            path: file.path.clone(),
            original: rewrite.without_ours(file)?,
            written: ContentHash::of(after.as_bytes()),
            created_folders: missing.map(Path::to_owned).chain(earlier).collect(),
        });
        Self { after: Some(after), ..rewrite }.checked()
    }

    pub fn removing(dirs: &Dirs, file: &SettingsFile, scope: Scope) -> anyhow::Result<Self> {
        let rewrite = Self::of(dirs, file, scope)?;
        // A file that never had our entries is none of our business, even if it does not parse.
        let is_involved = rewrite.before.as_ref().is_some_and(|text| text.contains(NAME));
        let after = if is_involved { rewrite.without_ours(file)? } else { rewrite.before.clone() };
        Self { after, is_removal: true, ..rewrite }.checked()
    }

    fn of(dirs: &Dirs, file: &SettingsFile, scope: Scope) -> anyhow::Result<Self> {
        let path = file.path.clone();
        let real_path = follow_links(&path);
        let mode = match scope {
            Scope::Project(checkout) if checkout.relative(&real_path).is_none() => {
                bail!("{} was left as it is: it is a link that leads out of the repository", path.display())
            }
            _ if file.is_script() => 0o755,
            Scope::Project(_) => 0o644,
            Scope::User(_) => 0o600,
        };
        let before = match fs::read_to_string(&real_path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.with_context(|| format!("{} was left as it is", path.display()))?),
        };
        let backup = dirs::load(&backup_file(dirs, &path))?;
        Ok(Self {
            path,
            purpose: file.purpose(),
            real_path,
            before,
            after: None,
            mode,
            backup,
            is_removal: false,
        })
    }

    /// Whether `init` has written this file, and no `uninstall` has undone that.
    pub fn was_made_before(&self, dirs: &Dirs) -> bool {
        backup_file(dirs, &self.path).exists()
    }

    fn without_ours(&self, file: &SettingsFile) -> anyhow::Result<Option<String>> {
        let Some(text) = &self.before else { return Ok(None) };
        if let Some(backup) =
            self.backup.as_ref().filter(|backup| backup.written == ContentHash::of(text.as_bytes()))
        {
            return Ok(backup.original.clone());
        }
        let rest = file.without_ours(text)?;
        let was_there = self.backup.as_ref().map_or(rest == *text, |backup| backup.original.is_some());
        Ok(Some(rest).filter(|rest| was_there || !is_hollow(rest)))
    }

    /// Replacing a file would get round its being read-only, which somebody meant.
    fn checked(self) -> anyhow::Result<Self> {
        if self.changes_anything()
            && fs::metadata(&self.real_path).is_ok_and(|about| about.permissions().readonly())
        {
            bail!("{} was left as it is: it is read-only", self.path.display());
        }
        Ok(self)
    }

    pub fn changes_anything(&self) -> bool {
        self.before != self.after
    }

    /// Whether this user's `init` wrote the file.
    pub fn has_backup(&self) -> bool {
        self.backup.is_some()
    }

    pub fn apply(&self, dirs: &Dirs) -> anyhow::Result<()> {
        let backup_file = backup_file(dirs, &self.path);
        if self.changes_anything() {
            if !self.is_removal {
                dirs::save(&backup_file, &self.backup)?;
            }
            self.write().with_context(|| format!("cannot write {}", self.path.display()))?;
        }
        if self.is_removal {
            let _ = fs::remove_file(backup_file);
        }
        Ok(())
    }

    /// After a removal: the folders that `init` made, if they are empty again.
    pub fn remove_created_folders(&self) {
        for folder in self.backup.iter().flat_map(|backup| &backup.created_folders) {
            let _ = fs::remove_dir(folder);
        }
    }

    fn write(&self) -> std::io::Result<()> {
        let Some(text) = &self.after else { return fs::remove_file(&self.real_path) };
        let folder = self.real_path.parent().ok_or(ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let kept = fs::metadata(&self.real_path).map(|about| about.permissions());
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().set_permissions(kept.unwrap_or(Permissions::from_mode(self.mode)))?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(&self.real_path).map(drop)?)
    }
}

pub fn backups(dirs: &Dirs) -> PathBuf {
    dirs.state().join("backups")
}

fn backup_file(dirs: &Dirs, path: &Path) -> PathBuf {
    backups(dirs).join(format!("{}.json", short_digest(path.as_os_str().as_encoded_bytes())))
}

/// Unlike `canonicalize`, it follows a link whose target does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}
