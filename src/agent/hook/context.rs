//! What one run of a hook works with: which agent it speaks for, and its connection to the room.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::connection::Connection;
use super::public_command::public_command;
use super::{parents, requests};
use crate::agent::advice::{self, Changes, Refusal};
use crate::agent::event::{HookInput, Reply};
use crate::agent::{cache, products};
use crate::checkout::Checkout;
use crate::kept::{Act, Store, may_copy};
use crate::protocol::request::{HookAnswer, HookEvent, Listeners, Signal};
use crate::protocol::{Actor, Audience, Author, Notice, Product, RepoPath, Timestamp, secrets};
use crate::{client, scout};

/// How long a read waits for another agent to finish the file.
pub const READ_WAIT: Duration = Duration::from_secs(15);
const COMMAND_CHARS: usize = 300;

pub struct HookContext {
    pub connection: Connection,
    pub actor: Actor,
    pub listeners: Listeners,
    /// Where the input's relative paths start.
    pub folder: PathBuf,
    /// The checkout of that folder, which need not be the one that this is about.
    pub own_checkout: Option<Checkout>,
    /// A command may reach into several worktrees of a clone, and is reported from one of them.
    pub speaks_for_clone: bool,
}

impl HookContext {
    /// `None` when `checkout` has no room, or another hook reports to it.
    pub fn open(
        input: &HookInput,
        checkout: Checkout,
        product: Product,
        listeners: Listeners,
    ) -> Option<Self> {
        let folder = std::path::absolute(&input.folder).ok()?;
        let connection = Connection::open(checkout)?;
        let integration = products::named(product.as_str());
        if integration
            .is_some_and(|agent| agent.agentmash_hooks(&connection.checkout, connection.address()).is_some())
        {
            return None;
        }
        let actor = Actor {
            developer: client::developer(&connection.checkout),
            session: parents::session_of(&connection.dirs, input),
            subagent: input.subagent.clone(),
            product,
            place: connection.checkout.place(),
            host: scout::process::host(&connection.dirs),
            tmux_pane: std::env::var("TMUX_PANE").ok(),
            ..Actor::default()
        };
        Some(Self { connection, actor, listeners, folder, own_checkout: None, speaks_for_clone: true })
    }

    /// For anything but an edit that may wait.
    pub fn time_limit(&self) -> Duration {
        READ_WAIT.saturating_add(self.connection.switches.report_timeout().saturating_mul(2))
    }

    /// A hook that waits may outlive its agent, and must not go on speaking for it.
    pub fn is_orphaned(&self) -> bool {
        scout::process::host(&self.connection.dirs) != self.actor.host
    }

    /// What `answer` says, in words.
    pub fn reply(&self, answer: &HookAnswer, refused: Option<Refusal>) -> Reply {
        let shown = |notice: &Notice| self.changes(notice).or_else(|| self.conflicting_lines(notice));
        let changes: Vec<Changes> = answer.for_model.iter().filter_map(shown).collect();
        let for_model = || advice::message(&answer.for_model, Audience::Model, &changes);
        Reply {
            refusal: refused.map(|kind| advice::refusal(kind, &answer.for_model, &changes)),
            for_model: (refused.is_none() && self.listeners.model).then(for_model).flatten(),
            for_person: advice::message(&answer.for_person, Audience::Person, &[]),
        }
    }

    /// What the other side of a conflict did to the lines in dispute, if it is on this machine.
    fn conflicting_lines(&self, notice: &Notice) -> Option<Changes> {
        const MAX_LINES: usize = 20;
        let Notice::Conflict { path, ours, theirs, .. } = notice else { return None };
        let Connection { dirs, checkout, .. } = &self.connection;
        let hunks = crate::forecast::hunks(checkout, dirs.cache(), ours, theirs, path).ok()?;
        let text = |lines: Vec<&String>, limit| {
            lines.iter().take(limit).map(|line| format!("{line}\n")).collect::<String>()
        };
        let after = text(hunks.iter().flat_map(|hunk| &hunk.b).collect(), MAX_LINES);
        let before =
            text(hunks.iter().flat_map(|hunk| &hunk.base).collect(), MAX_LINES - after.lines().count());
        Some(Changes { path: path.clone(), before, after })
    }

    /// What has changed in a file since the agent saw it; or since `HEAD`, if that text has left the cache.
    fn changes(&self, notice: &Notice) -> Option<Changes> {
        let Notice::Stale { path, since, .. } = notice else { return None };
        let Connection { dirs, checkout, .. } = &self.connection;
        // The room names the path, and an ignored or secret file is never shown.
        let now =
            checkout.read(&locate(checkout, &checkout.absolute(path))?).filter(|now| may_copy(path, now))?;
        let committed = || Some(checkout.blob(&checkout.head().ok()??, path).ok()?.unwrap_or_default());
        let seen = since
            .as_ref()
            .and_then(|hash| cache::get(dirs, hash))
            .or_else(committed)
            .filter(|seen| may_copy(path, seen))?;
        Some(Changes {
            path: path.clone(),
            before: String::from_utf8(seen).ok()?,
            after: String::from_utf8(now).ok()?,
        })
    }

    pub fn author(&self) -> Author {
        Author::from(&self.actor)
    }

    pub fn store(&self) -> Store {
        Store::of(&self.connection.dirs)
    }

    /// Notes it on this machine, as evidence of who changed what.
    pub fn log(&self, act: Act) {
        self.store().log(self.connection.checkout.common_dir(), Some(&self.author()), act, Timestamp::now());
    }

    /// Where `file` lies in this checkout, ignored or not.
    pub fn inside(&self, file: &Path) -> Option<RepoPath> {
        inside(&self.connection.checkout, &self.folder.join(file))
    }

    /// The work tree that holds `path`, if that is one of this clone's.
    pub fn checkout_in_clone(&self, path: &Path) -> Option<Checkout> {
        Checkout::discover(path).filter(|found| found.common_dir() == self.connection.checkout.common_dir())
    }

    /// For a signal whose answer is not printed, so that it takes no waiting message.
    pub async fn signal_unheard(&self, event: HookEvent) {
        let signal = Signal { actor: self.actor.clone(), event, listeners: Listeners::default() };
        requests::signal(&self.connection, &signal).await;
    }

    /// As much of a command's `outline` as this room may get. It is also all that is kept on this machine,
    /// since the report of a loss names the command.
    pub fn shareable(&self, outline: &str) -> String {
        let command = excerpt(outline, COMMAND_CHARS);
        if self.connection.address().is_local() {
            return command;
        }
        let is_in_repository = |word: &str| {
            let file = self.folder.join(word);
            file.symlink_metadata().is_ok() && locate(&self.connection.checkout, &file).is_some()
        };
        public_command(&command, is_in_repository)
    }

    pub async fn signal(&self, event: HookEvent) -> HookAnswer {
        requests::signal(
            &self.connection,
            &Signal { actor: self.actor.clone(), event, listeners: self.listeners },
        )
        .await
    }
}

/// `None` for a file that is never reported: outside the work tree, or ignored by git.
pub fn locate(checkout: &Checkout, file: &Path) -> Option<RepoPath> {
    inside(checkout, file).filter(|path| !checkout.is_ignored(path))
}

/// A file of a nested work tree is not inside.
fn inside(checkout: &Checkout, file: &Path) -> Option<RepoPath> {
    checkout
        .relative(file)
        .filter(|path| path.parent().is_none() || Checkout::discover(file).as_ref() == Some(checkout))
}

/// The start of `text`, with secrets masked before it is cut, so that none is cut in two.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    let generous: String = text.trim().chars().take(max_chars * 16).collect();
    secrets::mask(&generous).chars().take(max_chars).collect()
}
