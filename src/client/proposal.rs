//! The room that a repository's own files name, which only a person can accept.

use anyhow::{Context, bail};

use super::repo_files::{self, RepoFile};
use super::{Address, Secret, ServerUrl};
use crate::checkout::Checkout;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proposal {
    pub address: Address,
    pub file: &'static str,
}

impl std::fmt::Display for Proposal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (file, room) = (self.file, self.address.phrase());
        write!(
            f,
            "{file} names {room}, which you have not accepted: run `agentmash-tui init` in a terminal, and it asks"
        )
    }
}

impl Proposal {
    /// What a person should know before they say yes.
    pub fn terms(&self) -> String {
        format!(
            "This repository's {} names a room on {}. Once connected, it gets your git email, branch names,\n\
             commit subjects, messages, the paths and symbol names of edits, the programs that agents run,\n\
             and the start of each prompt.\n\
             If its admin turns diffs on, it gets changed lines too, unless you set AGENTMASH_DIFFS=0.",
            self.file,
            crate::protocol::text::inert(self.address.host_label())
        )
    }
}

/// The room that the repository's files name. URL and key come from one file, so that a committed
/// file cannot send the key in a private one to its own server.
pub fn proposal(checkout: &Checkout) -> anyhow::Result<Option<Proposal>> {
    let files = repo_files::read(checkout);
    fn key_in(file: &RepoFile) -> Option<&str> {
        file.get("ROOM").or_else(|| file.get("ROOM_REF"))
    }
    let links = |file: &&RepoFile| file.get("URL").is_some_and(|url| url.contains("/r/"));
    let mut with_url = files.iter().filter(|file| file.get("URL").is_some());
    let with_key = files.iter().find(|file| key_in(file).is_some() || file.fault.is_some() || links(file));
    let Some(first) = with_key.or(with_url.clone().next()) else { return Ok(None) };
    if let Some(fault) = &first.fault {
        bail!("cannot read {}: {fault}", first.path);
    }
    let file = with_url.clone().find(|file| key_in(file) == key_in(first)).unwrap_or(first);
    let (url, linked) = match (file.get("URL"), with_url.next()) {
        (Some(url), _) => ServerUrl::parse(url).context(file.path)?,
        (None, None) => (ServerUrl::hosted(), None),
        (None, Some(other)) => {
            bail!("{} has a room's key and {} a server's URL: put both in one file", file.path, other.path)
        }
    };
    let key = key_in(file).map(Secret::from).or(linked).with_context(|| {
        format!(
            "{} names a server but no room: add the room's key, or give --room that or `local`",
            file.path
        )
    })?;
    Ok(Some(Proposal { address: Address::remote(url, key).context(file.path)?, file: file.path }))
}
