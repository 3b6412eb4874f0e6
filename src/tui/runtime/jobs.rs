//! The slow work that the screen asks for: requests, git and files. Each job answers with one message or more.

use std::time::Duration;

use anyhow::Context;

use super::changes::compare;
use super::review::Repository;
use crate::agent::{authority, install, last_message, products};
use crate::checkout::Checkout;
use crate::client::{Address, Client, Dirs, Failure, connections};
use crate::kept::{OnConflict, Store};
use crate::protocol::request::{Action, Decide, GiveCommand};
use crate::protocol::{CheckoutId, HistoryFilter, Person};
use crate::room::Subject;
use crate::room::digest::Thresholds;
use crate::tui::app::effect::Job;
use crate::tui::app::model::Older;
use crate::tui::app::outbox::Ask;
use crate::tui::app::panes::Pane;
use crate::tui::app::review::ReviewTarget;
use crate::tui::update::Msg;

const SEND_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct JobRunner {
    pub dirs: Dirs,
    pub client: Client,
    pub checkout: Option<Checkout>,
    /// Those that this repository leads to, which may not be among the known ones.
    pub rooms: Vec<Address>,
}

impl JobRunner {
    pub async fn run(self, job: Job, answer: impl Fn(Msg) + Send + 'static) {
        let said = |failure: Failure| failure.to_string();
        let in_full = |error: anyhow::Error| format!("{error:#}");
        match job {
            Job::Send(ticket, Ask::Decide(decide)) if decide.action == Action::Restore => {
                let done = self.restore(decide).await.map_err(in_full);
                answer(Msg::Answered(ticket, done));
            }
            Job::Send(ticket, ask) => {
                let done = self.send(&ask).await.map_err(said);
                answer(Msg::Answered(ticket, done));
            }
            Job::Digest(period) => {
                let digest = self.client.digest(period, Thresholds::default()).await;
                answer(Msg::Digest(period, digest.map(Box::new).map_err(said)));
            }
            Job::Older(pane, filter) => {
                let older = self.older(pane, &filter).await.map_err(said);
                answer(Msg::Older(pane, filter, older));
            }
            Job::Changes(sources) => {
                off_thread(move || {
                    let worktrees: Vec<_> =
                        sources.iter().map(|source| self.worktree(source.checkout.as_ref())).collect();
                    let comparison = compare(&self.dirs, self.checkout.as_ref(), &sources, &worktrees);
                    answer(Msg::Changes(sources, comparison));
                })
                .await;
            }
            Job::ReviewFiles(target) => {
                off_thread(move || {
                    let list = self.repository(&target).and_then(|git| git.list(&self.dirs, &target));
                    answer(Msg::ReviewFiles(target, list.map_err(in_full)));
                })
                .await;
            }
            Job::ReviewFile(request) => {
                off_thread(move || {
                    let deliver = |lines| answer(Msg::ReviewLines(request.clone(), lines));
                    match self.repository(&request.target) {
                        Ok(git) => git.read(&self.dirs, &request, deliver),
                        Err(error) => deliver(Err(in_full(error))),
                    }
                })
                .await;
            }
            Job::LastMessages(turns) => {
                let read = |(agent, turn, session)| (agent, turn, last_message::read(&self.dirs, &session));
                answer(Msg::LastMessages(turns.into_iter().map(read).collect()));
            }
            Job::Rooms => off_thread(move || answer(Msg::Rooms(self.other_rooms()))).await,
            Job::Connect => off_thread(move || answer(Msg::Connected(self.connect().map_err(in_full)))).await,
        }
    }

    /// The text is on this machine, so it is put back here, and the room is told afterwards.
    async fn restore(&self, decide: Decide) -> anyhow::Result<String> {
        let rows = self.client.snapshot().await?.rows;
        let loss = rows.losses.get(&(*decide.item).into()).context("it is no longer in the room")?.clone();
        Subject::Lost(loss.id.clone()).allows(&rows, decide.action.kind())?;
        if decide.overrule {
            authority::refuse_agents(&self.dirs, "replace later work")?;
        }
        let (store, on_conflict) =
            (Store::of(&self.dirs), if decide.overrule { OnConflict::Replace } else { OnConflict::Stop });
        tokio::task::spawn_blocking(move || store.files_of(&loss)?.restore_loss(&loss.id, on_conflict))
            .await??;
        Ok(self.send(&Ask::Decide(decide)).await?)
    }

    fn repository(&self, target: &ReviewTarget) -> anyhow::Result<Repository> {
        let own = self.worktree(target.checkout.as_ref());
        let is_target = own.is_some();
        let checkout =
            own.or_else(|| self.checkout.clone()).context("this repository is not on this machine")?;
        Ok(Repository { checkout, is_target })
    }

    async fn send(&self, ask: &Ask) -> Result<String, Failure> {
        // An agent can run the control room in a terminal of its own, and press its keys.
        let signed = |by: &Person| Person { relayed_by: authority::running_agent(&self.dirs), ..by.clone() };
        Ok(match ask {
            Ask::Decide(decide) => {
                self.client
                    .ask(&Decide { by: signed(&decide.by), ..decide.clone() }, SEND_TIMEOUT)
                    .await?
                    .summary
            }
            Ask::GiveCommand(command) => {
                self.client
                    .ask(&GiveCommand { by: signed(&command.by), ..command.clone() }, SEND_TIMEOUT)
                    .await?
                    .summary
            }
            Ask::Note(note) => format!(
                "Added to the thread of {}",
                self.client.ask(&**note, SEND_TIMEOUT).await?.symbol.name()
            ),
        })
    }

    async fn older(&self, pane: Pane, filter: &HistoryFilter) -> Result<Older, Failure> {
        match pane {
            Pane::Audit => self.client.audit(filter).await.map(Older::Audit),
            Pane::Threads => self.client.notes(filter).await.map(Older::Notes),
            _ => self.client.events(filter).await.map(Older::Events),
        }
    }

    /// Among the worktrees of this repository, and of any other clone that is connected to the room.
    pub fn worktree(&self, id: Option<&CheckoutId>) -> Option<Checkout> {
        let wanted = id?;
        let connected = connections::all(&self.dirs)
            .into_iter()
            .filter(|connection| connection.address == *self.client.address());
        let clones =
            self.checkout.clone().into_iter().chain(connected.filter_map(|connection| connection.checkout()));
        clones.flat_map(|clone| clone.worktrees()).find(|worktree| worktree.id() == *wanted)
    }

    fn other_rooms(&self) -> Vec<(String, Address)> {
        let known = connections::known(&self.dirs)
            .into_iter()
            .map(|room| (room.label.or(room.room_ref), room.address));
        let mut rooms: Vec<(String, Address)> = Vec::new();
        for (label, address) in known.chain(self.rooms.iter().map(|address| (None, address.clone()))) {
            let name = match &address {
                Address::Local { name, .. } => name.clone(),
                Address::Remote { .. } => label.unwrap_or_else(|| "the room named here".into()),
            };
            if address != *self.client.address() && rooms.iter().all(|(_, listed)| *listed != address) {
                rooms.push((name, address));
            }
        }
        rooms
    }

    fn connect(&self) -> anyhow::Result<Vec<String>> {
        let (checkout, address) =
            (self.checkout.as_ref().context("this is not a git repository")?, self.client.address());
        if let Some((target, file)) = products::agentmash_hooks(checkout, address).first() {
            anyhow::bail!(
                "AgentMash's own hooks in {} already report {} to this room.",
                file.display(),
                target.title
            );
        }
        if !address.is_local() {
            authority::refuse_agents(&self.dirs, "choose a repository's room")?;
        }
        let targets = install::connect(&self.dirs, checkout, address)?;
        if targets.is_empty() {
            let next = "No agent was found on this machine. Name one: agentmash-tui init --agent claude";
            return Ok(vec!["This repository is connected.".into(), next.into()]);
        }
        let mut lines = vec!["Restart any agent that is running. Nothing was approved for you:".to_owned()];
        lines.extend(
            targets.iter().map(|target| {
                format!("  {} will ask you {}.", target.title, target.questions.join(", and "))
            }),
        );
        lines.extend([
            String::new(),
            "Unless the mode is advise, an edit now waits when another agent is editing that file in the same checkout, or when \
             both touch a declaration and one of them changes its contract. You are asked here who goes first."
                .into(),
            String::new(),
            "`agentmash-tui uninstall` undoes this.".into(),
        ]);
        Ok(lines)
    }
}

async fn off_thread(work: impl FnOnce() + Send + 'static) {
    // A panic in `work` reaches the loop through the panic hook.
    let _ = tokio::task::spawn_blocking(work).await;
}
