//! Forecasts that another process asks for, as `branches` does. They spare it a `git status` in each worktree.
//!
//! Invariant: an answer has every change that was made before its question. Where the scout cannot be sure of
//! that, it hangs up, and the asker runs git itself.

use std::io::{BufReader, BufWriter, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::mpsc::Receiver;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::schedule::lock;
use super::shared::Shared;
use super::watcher::is_shared;
use crate::checkout::{Checkout, Objects};
use crate::client::{Dirs, background};
use crate::forecast::{Drivers, Forecast, Forecaster, Options, Snapshot};
use crate::protocol::CloneId;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Request {
    clone: CloneId,
    options: Options,
}

/// Dropping it hangs up.
pub struct Question {
    request: Request,
    asker: UnixStream,
}

impl Question {
    pub fn is_about(&self, checkout: &Checkout) -> bool {
        self.request.clone == checkout.clone_id()
    }
}

fn socket(dirs: &Dirs) -> anyhow::Result<PathBuf> {
    Ok(dirs.private_socket()?.with_extension("ask"))
}

fn send(stream: &UnixStream, message: &impl Serialize) -> anyhow::Result<()> {
    stream.set_write_timeout(Some(PATIENCE))?;
    let mut writer = BufWriter::new(stream);
    serde_json::to_writer(&mut writer, message)?;
    writer.flush()?;
    Ok(stream.shutdown(Shutdown::Write)?)
}

fn receive<T: serde::de::DeserializeOwned>(stream: &UnixStream) -> Option<T> {
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    serde_json::from_reader(BufReader::new(stream)).ok()
}

/// `None` if no scout can answer. The commits that it names are in the scout's private objects, not ours.
pub fn ask(dirs: &Dirs, checkout: &Checkout, options: Options) -> Option<Forecast> {
    if !background::is_running(dirs) {
        return None;
    }
    let scout = UnixStream::connect(socket(dirs).ok()?).ok()?;
    send(&scout, &Request { clone: checkout.clone_id(), options }).ok()?;
    receive(&scout)
}

pub fn listen(dirs: &Dirs) -> UnboundedReceiver<Question> {
    let (sender, questions) = unbounded_channel();
    let bind = |socket: PathBuf| {
        let _ = std::fs::remove_file(&socket);
        Ok(UnixListener::bind(socket)?)
    };
    match socket(dirs).and_then(bind) {
        Ok(listener) => drop(std::thread::spawn(move || {
            let askers = listener.incoming().map_while(Result::ok);
            askers
                .filter_map(|asker| Some(Question { request: receive(&asker)?, asker }))
                .try_for_each(|question| sender.send(question).ok())
        })),
        Err(error) => tracing::warn!("`branches` cannot ask the scout: {error:#}"),
    }
    questions
}

/// A forecaster remembers its merges, and holds for as long as its object folder and git's settings do.
struct Kept {
    forecaster: Forecaster,
    holds_for: (PathBuf, Option<SystemTime>),
}

/// The job that answers. Each of `questions` comes once every earlier change on disk has been noted in its tree.
pub fn answer(shared: &Shared, questions: Receiver<Question>) {
    let mut kept = None;
    for Question { request, asker } in questions {
        let Some(objects) = lock(&shared.objects).clone() else { continue };
        let answered =
            forecast(shared, &mut kept, objects, &request.options).and_then(|it| send(&asker, &it));
        answered.unwrap_or_else(|error| tracing::debug!("a question went unanswered: {error:#}"));
    }
}

fn forecast(
    shared: &Shared,
    kept: &mut Option<Kept>,
    objects: Objects,
    options: &Options,
) -> anyhow::Result<Forecast> {
    let config = shared.target.checkout.common_dir().join("config");
    let holds_for = (objects.path(), config.metadata().and_then(|about| about.modified()).ok());
    let Kept { forecaster, holds_for: (folder, _) } = match kept.take().filter(|it| it.holds_for == holds_for)
    {
        Some(current) => kept.insert(current),
        None => kept.insert(Kept { forecaster: Forecaster::in_objects(objects, Drivers::Skip)?, holds_for }),
    };
    let still_true = |worktree: &Checkout| -> Option<Snapshot> {
        let reading =
            shared.tree(Some(&worktree.id()))?.current_reading().filter(|it| it.objects == *folder)?;
        let snapshot = &reading.snapshot;
        // A commit inside a submodule changes its superproject, and no folder that we watch.
        let is_all_watched = !(worktree.root().join(".gitmodules").exists() || is_shared(worktree.root()));
        let is_same = snapshot.problem.is_none() && worktree.head().is_ok_and(|head| head == snapshot.head);
        (is_all_watched && is_same).then(|| snapshot.clone())
    };
    Ok(forecaster.survey_reusing(options, still_true)?)
}
