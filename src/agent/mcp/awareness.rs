//! Tools that say who has been working where.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::Caller;
use super::tool::{Entry, PageNumber, Reply, Tool, ToolError, Within, listing};
use crate::client::{Failure, Snapshot};
use crate::protocol::text::{counted, listed};
use crate::protocol::*;

const EVENTS_PER_REQUEST: u32 = 1_000;
const MOST_EVENTS: usize = 20_000;

pub type Minutes = Option<Within<1, 10_080>>;

pub fn tools() -> Vec<Entry> {
    vec![Entry::of::<WhoIsWorking>(), Entry::of::<HasAnyoneTouched>(), Entry::of::<ListContestedFiles>()]
}

/// The room now, and its edits over some minutes, newest first.
struct Period {
    room: Snapshot,
    minutes: u32,
    edits: Vec<Event>,
    is_cut_short: bool,
}

impl Period {
    async fn load(caller: &Caller, minutes: u32, path: Option<RepoPath>) -> Result<Self, Failure> {
        let room = caller.client.snapshot().await?;
        let since = Some(room.now - Duration::from_mins(minutes.into()));
        let mut filter =
            HistoryFilter { since, path, limit: Some(EVENTS_PER_REQUEST), ..HistoryFilter::default() };
        let mut events = Vec::new();
        loop {
            let page = caller.client.events(&filter).await?;
            events.extend(page.items);
            filter.before = page.next;
            if page.next.is_none() || events.len() >= MOST_EVENTS {
                events.retain(|event| event.kind == EventKind::Edit && event.path.is_some());
                return Ok(Self { room, minutes, edits: events, is_cut_short: page.next.is_some() });
            }
        }
    }

    /// The edits under each key, with the group that has the newest one first.
    fn grouped<K: Ord>(&self, key: impl Fn(&Event) -> K) -> Vec<Vec<&Event>> {
        let mut groups: BTreeMap<K, Vec<&Event>> = BTreeMap::new();
        self.edits.iter().for_each(|edit| groups.entry(key(edit)).or_default().push(edit));
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|edits| Reverse(edits[0].seq));
        groups
    }

    fn author(&self, edit: &Event) -> String {
        match self.room.rows.agents.get(&edit.agent) {
            Some(agent) => self.room.rows.name_of(&agent.id),
            None => format!("{}·{}", edit.developer, edit.agent_name),
        }
    }

    fn ago(&self, at: Timestamp) -> String {
        format!("{} ago", short_age(self.room.now.since(at)))
    }

    fn answer(&self, heading: &str, entries: Vec<String>, page: PageNumber, when_empty: &str) -> Reply {
        let span = if self.is_cut_short {
            format!("in the latest {MOST_EVENTS} events (ask for fewer minutes to be sure of all)")
        } else {
            format!("in the last {}", counted(self.minutes as usize, "minute"))
        };
        Reply::Text(listing(
            &format!("{heading} {span}:"),
            entries,
            page,
            &format!("The room answered: {when_empty} {span}."),
        ))
    }
}

pub fn on_branch(branch: Option<&Branch>) -> String {
    branch.map(|branch| format!(" on {branch}")).unwrap_or_default()
}

pub fn with_task(task: Option<&String>) -> String {
    task.map(|task| format!(" Task: \"{task}\".")).unwrap_or_default()
}

fn paths_of<'a>(edits: &[&'a Event]) -> Vec<&'a RepoPath> {
    let mut seen = std::collections::HashSet::new();
    edits.iter().filter_map(|edit| edit.path.as_ref()).filter(|path| seen.insert(*path)).collect()
}

/// Lists the other agents in this repository: what each is doing, its task, branch and files.
#[derive(Deserialize, JsonSchema)]
struct WhoIsWorking {
    /// Default 60
    minutes: Minutes,
    include_self: Option<bool>,
    page: PageNumber,
}

impl Tool for WhoIsWorking {
    const NAME: &str = "who_is_working_on_what";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let me = caller.me().await?;
        let period = Period::load(caller, self.minutes.map_or(60, |minutes| minutes.0), None).await?;
        let Snapshot { rows, now, .. } = &period.room;
        let is_wanted = |agent, developer| self.include_self == Some(true) || !me.is(agent, developer);
        let by_agent = period.grouped(|edit| edit.agent.clone());
        let files = |id: &AgentId| match by_agent.iter().find(|edits| edits[0].agent == *id) {
            Some(edits) => format!(" Edited, newest first: {}.", listed(paths_of(edits), 12)),
            None => " No edits.".into(),
        };
        let start = *now - Duration::from_mins(period.minutes.into());
        let mut present: Vec<&Agent> =
            rows.agents.values().filter(|agent| agent.last_seen >= start || agent.is_in_turn()).collect();
        present.sort_by_key(|agent| Reverse(agent.last_seen));
        let here = present.iter().filter(|agent| is_wanted(&agent.id, &agent.developer)).map(|agent| {
            let (name, branch) = (rows.name_of(&agent.id), on_branch(agent.place.branch.as_ref()));
            let (presence, seen) = (rows.presence(agent, *now).phrase(), period.ago(agent.last_seen));
            format!(
                "{name}{branch} is {presence}, last heard {seen}.{}{}",
                with_task(agent.task.as_ref()),
                files(&agent.id)
            )
        });
        let latest_edits = by_agent.iter().map(|edits| edits[0]);
        let left = latest_edits
            .filter(|edit| {
                present.iter().all(|agent| agent.id != edit.agent) && is_wanted(&edit.agent, &edit.developer)
            })
            .map(|edit| {
                let (name, branch) = (period.author(edit), on_branch(edit.branch.as_ref()));
                format!(
                    "{name}{branch} has left; last edit {}.{}{}",
                    period.ago(edit.ts),
                    with_task(edit.task.as_ref()),
                    files(&edit.agent)
                )
            });
        Ok(period.answer("Agents", here.chain(left).collect(), self.page, "no other agent was active"))
    }
}

/// Says who recently edited a file, or anything in a folder. Call it before changing shared code.
#[derive(Deserialize, JsonSchema)]
struct HasAnyoneTouched {
    path: String,
    /// Default 480
    minutes: Minutes,
    include_self: Option<bool>,
    page: PageNumber,
}

impl Tool for HasAnyoneTouched {
    const NAME: &str = "has_anyone_touched";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let is_root = matches!(self.path.as_str(), "." | "./");
        let path = if is_root { None } else { Some(caller.path("path", &self.path)?) };
        let me = caller.me().await?;
        let period =
            Period::load(caller, self.minutes.map_or(480, |minutes| minutes.0), path.clone()).await?;
        let groups = period.grouped(|edit| (edit.path.clone(), edit.agent.clone()));
        let wanted = groups
            .iter()
            .filter(|edits| self.include_self == Some(true) || !me.is(&edits[0].agent, &edits[0].developer));
        let entries = wanted.map(|edits| {
            let latest = edits[0];
            let summary = latest.summary.as_ref().map(|summary| format!(" ({summary})")).unwrap_or_default();
            format!(
                "{}: {}{}, {}, the latest {}{summary}.{}",
                listed(&latest.path, 1),
                period.author(latest),
                on_branch(latest.branch.as_ref()),
                counted(edits.len(), "edit"),
                period.ago(latest.ts),
                with_task(latest.task.as_ref()),
            )
        });
        let what = path.map_or("the repository".into(), |path| text::inert(&path));
        Ok(period.answer(
            &format!("Edits to {what}"),
            entries.collect(),
            self.page,
            &format!("no other agent edited {what}"),
        ))
    }
}

/// Lists the files that two or more agents edited recently.
#[derive(Deserialize, JsonSchema)]
struct ListContestedFiles {
    /// Default 60
    minutes: Minutes,
    page: PageNumber,
}

impl Tool for ListContestedFiles {
    const NAME: &str = "list_contested_files";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let period = Period::load(caller, self.minutes.map_or(60, |minutes| minutes.0), None).await?;
        let contested = |edits: &Vec<&Event>| {
            let by_agents = edits.iter().filter(|edit| edit.product != Product::Git);
            let authors: BTreeMap<_, _> = by_agents.map(|edit| (&edit.agent, *edit)).collect();
            let path = edits[0].path.as_ref().filter(|_| authors.len() >= 2)?;
            let mut collisions = period
                .room
                .rows
                .collisions
                .values()
                .filter(|each| each.a.path == *path && each.b.path == *path)
                .peekable();
            let is_settled =
                collisions.peek().is_some() && collisions.all(|collision| collision.settled.is_some());
            Some(format!(
                "{path}: {} by {}, the latest {}{}",
                counted(edits.len(), "edit"),
                listed(authors.values().map(|edit| period.author(edit)), 8),
                period.ago(edits[0].ts),
                if is_settled { " (settled)" } else { "" },
            ))
        };
        let entries = period.grouped(|edit| edit.path.clone()).iter().filter_map(contested).collect();
        Ok(period.answer("Files with several editors", entries, self.page, "no file had two editors"))
    }
}
