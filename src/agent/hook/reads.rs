//! An agent reads files, with a tool or with a command such as `cat`.

use std::path::PathBuf;

use super::connection::Connection;
use super::context::{HookContext, READ_WAIT, locate};
use super::nearby::can_skip_parsing;
use crate::agent::cache;
use crate::agent::event::{Extent, Reply};
use crate::kept::{Act, FileKey};
use crate::protocol::request::{AwaitTurn, FileSeen, HookEvent};
use crate::protocol::{ContentHash, RepoPath};
use crate::radar;

/// How many files of one command count as read.
const MAX_READ: usize = 20;

pub async fn before_reading(context: &HookContext, paths: &[PathBuf]) -> Reply {
    let paths = located(context, paths);
    if paths.is_empty() {
        return Reply::default();
    }
    let answer = context.signal(HookEvent::Reading { paths: paths.clone() }).await;
    if answer.file_busy {
        let request = AwaitTurn { actor: context.actor.clone(), reading: paths };
        // Whatever comes of it, the read goes ahead, and the hook after it says how the file stands.
        let _ = context
            .connection
            .client
            .ask_waiting(&request, READ_WAIT.min(context.connection.switches.wait))
            .await;
    }
    context.reply(&answer, None)
}

pub async fn seen(context: &HookContext, paths: &[PathBuf], extent: Extent) -> Vec<FileSeen> {
    let Connection { dirs, checkout, .. } = &context.connection;
    // Only a whole read entitles an agent to write over what others have put in the file.
    let whole = paths.iter().take(MAX_READ).filter(|_| extent == Extent::Whole);
    for path in whole.filter_map(|path| context.inside(path)) {
        context.log(Act::Read(FileKey::of(&checkout.absolute(&path))));
    }
    let mut files = Vec::new();
    for path in located(context, paths) {
        let Some(bytes) = checkout.read(&path) else {
            files.extend(checkout.regular_file(&path).map(|_| FileSeen { path, ..FileSeen::default() }));
            continue;
        };
        let hash = ContentHash::of(&bytes);
        cache::put(dirs, &path, &hash, &bytes);
        files.push(match can_skip_parsing(context, &[(&path, &bytes)]).await {
            true => FileSeen { path, content: Some(hash), ..FileSeen::default() },
            false => radar::describe_file(checkout, &path, &bytes),
        });
    }
    files
}

fn located(context: &HookContext, paths: &[PathBuf]) -> Vec<RepoPath> {
    paths
        .iter()
        .take(MAX_READ)
        .filter_map(|path| locate(&context.connection.checkout, &context.folder.join(path)))
        .collect()
}
