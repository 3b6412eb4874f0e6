//! This user's folders, and the private files in them.

use std::fs::{self, DirBuilder};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::protocol::short_digest;

const APP: &str = "agentmash-tui";
const FILE_VERSION: u32 = 1;
/// A socket's path must fit `sun_path`, which is 104 bytes on macOS.
const MAX_SOCKET_PATH: usize = 100;

/// Nothing is created until something is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dirs {
    home: PathBuf,
    state: PathBuf,
    config: PathBuf,
    cache: PathBuf,
}

impl Dirs {
    pub fn from_env() -> anyhow::Result<Self> {
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        let home = home.context("there is no home folder: set HOME")?;
        let mut dirs = Self::under(&home);
        let configured = [
            ("XDG_STATE_HOME", &mut dirs.state),
            ("XDG_CONFIG_HOME", &mut dirs.config),
            ("XDG_CACHE_HOME", &mut dirs.cache),
        ];
        for (variable, folder) in configured {
            if let Some(base) =
                std::env::var_os(variable).map(PathBuf::from).filter(|base| base.is_absolute())
            {
                *folder = base.join(APP);
            }
        }
        Ok(dirs)
    }

    /// The folders of a user with this home and no `XDG_*` variables.
    pub fn under(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            state: home.join(".local/state").join(APP),
            config: home.join(".config").join(APP),
            cache: home.join(".cache").join(APP),
        }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn state(&self) -> &Path {
        &self.state
    }

    pub fn config(&self) -> &Path {
        &self.config
    }

    pub fn cache(&self) -> &Path {
        &self.cache
    }

    /// `path` for a person to read, with `~` for their home.
    pub fn short_path(&self, path: &Path) -> String {
        let in_home = path.strip_prefix(&self.home).map(|rest| Path::new("~").join(rest));
        crate::protocol::text::inert(&in_home.as_deref().unwrap_or(path).to_string_lossy())
    }

    /// The environment under which another process finds these same folders.
    pub fn as_env(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let bases = [
            ("XDG_STATE_HOME", &self.state),
            ("XDG_CONFIG_HOME", &self.config),
            ("XDG_CACHE_HOME", &self.cache),
        ];
        let bases = bases.into_iter().filter_map(|(variable, folder)| Some((variable, folder.parent()?)));
        bases.chain([("HOME", self.home())])
    }

    /// Where the background process listens. It depends on the state folder alone, since hooks,
    /// MCP servers and shells do not share the rest of their environment.
    pub fn socket(&self) -> PathBuf {
        let beside_state = self.state.join("room.sock");
        if beside_state.as_os_str().len() <= MAX_SOCKET_PATH {
            return beside_state;
        }
        let name = short_digest(self.state.as_os_str().as_bytes());
        let user = rustix::process::geteuid().as_raw();
        short_folder(Path::new("/tmp"), &Path::new("/run/user").join(user.to_string()), user)
            .join(format!("{name}.sock"))
    }

    /// The socket, once its folder is known to be this user's alone.
    pub fn private_socket(&self) -> anyhow::Result<PathBuf> {
        let socket = self.socket();
        let folder = socket.parent().context("the socket has no folder")?;
        create_private_dir(folder)?;
        // The state folder may be the user's own link; one under /tmp may be anybody's.
        let about = if folder == self.state { fs::metadata(folder) } else { fs::symlink_metadata(folder) }?;
        if !about.is_dir() || about.uid() != rustix::process::geteuid().as_raw() {
            bail!("{} is not a folder that belongs to you", folder.display());
        }
        if about.mode() & 0o077 != 0 {
            fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        }
        Ok(socket)
    }
}

/// A folder with a short path for `user` alone. One that is in use already stays in use. Otherwise it is
/// in their `runtime` folder, or else the first name under `shared` that nobody else has taken.
fn short_folder(shared: &Path, runtime: &Path, user: u32) -> PathBuf {
    let is_own =
        |folder: &Path| fs::symlink_metadata(folder).is_ok_and(|about| about.is_dir() && about.uid() == user);
    let first = shared.join(format!("{APP}-{user}"));
    if !is_own(&first) && is_own(runtime) {
        return runtime.join(APP);
    }
    let names =
        std::iter::once(first.clone()).chain((1..1_000).map(|n| shared.join(format!("{APP}-{user}-{n}"))));
    names.into_iter().find(|folder| is_own(folder) || fs::symlink_metadata(folder).is_err()).unwrap_or(first)
}

/// Creates `folder`, and those above it, with mode 0700.
pub fn create_private_dir(folder: &Path) -> anyhow::Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created.with_context(|| format!("cannot create {}", folder.display()))
}

/// Replaces `path` in one step with a file of mode 0600, creating its folder.
pub fn write_private(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let folder = path.parent().context("the file has no folder")?;
    create_private_dir(folder)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(std::io::Error::from)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

/// Writes `data` as [`write_private`] does, with a format version.
pub fn save<T: Serialize>(path: &Path, data: &T) -> anyhow::Result<()> {
    write_private(path, &serde_json::to_vec(&Versioned { version: FILE_VERSION, data })?)
}

/// What [`save`] wrote, or `None` if there is no such file.
pub fn load<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Option<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    // Serde's own message could quote a credential.
    let damaged = |_| anyhow::anyhow!("{} is damaged: remove it", path.display());
    if serde_json::from_slice::<Header>(&bytes).map_err(damaged)?.version > FILE_VERSION {
        bail!("{} was written by a newer version of {APP}: upgrade this one", path.display());
    }
    Ok(Some(serde_json::from_slice::<Versioned<T>>(&bytes).map_err(damaged)?.data))
}

/// What `folder` holds. One that is missing or cannot be read holds nothing.
pub fn entries_of(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// The files in `folder` that have this extension.
pub fn files_in(folder: &Path, extension: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let all = entries_of(folder).map(|entry| entry.path());
    all.filter(move |file| file.extension().is_some_and(|its| its == extension))
}

/// Writes one block in `folder`, to a file that has no name and so leaves no trace.
pub fn try_writing(folder: &Path) -> std::io::Result<()> {
    tempfile::tempfile_in(folder)?.write_all(&[1; 4_096])
}

/// Everything in `folder` that [`load`] can read, in the order of the file names.
pub fn load_all<T: DeserializeOwned>(folder: &Path) -> Vec<T> {
    let mut files: Vec<PathBuf> = files_in(folder, "json").collect();
    files.sort();
    files.iter().filter_map(|file| load(file).ok()?).collect()
}

/// Whether there was such a file.
pub fn remove(path: &Path) -> anyhow::Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Removes `folder` with all that it holds, if it is there.
pub fn remove_folder(folder: &Path) -> anyhow::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", folder.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_file_is_private_and_a_newer_one_is_refused() {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join("new/list.json");
        save(&file, &[1, 2]).unwrap();
        assert_eq!(load::<Vec<u8>>(&file).unwrap(), Some(vec![1, 2]));
        assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o600);
        assert_eq!(fs::metadata(home.path().join("new")).unwrap().mode() & 0o777, 0o700);

        fs::write(&file, r#"{"version":2,"other":{}}"#).unwrap();
        assert!(load::<Vec<u8>>(&file).unwrap_err().to_string().contains("newer version"));
    }

    #[test]
    fn the_socket_avoids_a_folder_that_is_not_the_users() {
        let (root, user) = (tempfile::tempdir().unwrap(), rustix::process::geteuid().as_raw());
        let (shared, runtime) = (root.path(), root.path().join("run"));
        std::os::unix::fs::symlink("/", shared.join(format!("{APP}-{user}"))).unwrap();
        assert_eq!(short_folder(shared, &runtime, user), shared.join(format!("{APP}-{user}-1")));
        fs::create_dir(&runtime).unwrap();
        assert_eq!(short_folder(shared, &runtime, user), runtime.join(APP));
    }

    #[test]
    fn a_long_home_gets_a_short_socket() {
        let socket = |name: &str| Dirs::under(&Path::new("/home").join(name.repeat(90))).socket();
        assert!(socket("a").as_os_str().len() <= MAX_SOCKET_PATH);
        assert_ne!(socket("a"), socket("b"));
    }
}
