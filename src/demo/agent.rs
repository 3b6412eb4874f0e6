//! What a scripted agent can do. It touches a file only when its hook lets it.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::host::Host;
use super::sandbox::{self, Sandbox};
use crate::machine::lock;
use crate::protocol::{self, Audience, Message, MessageId, Notice, Rows};

/// Uneven, so that the agents do not move in step.
const PAUSES_MS: [u64; 7] = [2_300, 4_100, 3_200, 5_300, 2_900, 4_700, 3_700];

pub struct Role {
    pub session: &'static str,
    pub product: &'static str,
    /// `None` works in the main folder.
    pub worktree: Option<&'static str>,
    pub task: &'static str,
    /// Its last message, once its script is done.
    pub summary: &'static str,
    /// Its own, for everyday work that meets nobody's.
    pub test_file: &'static str,
    pub script: fn(&Agent) -> Result<()>,
}

pub struct Agent<'a> {
    pub sandbox: &'a Sandbox,
    role: &'a Role,
    folder: PathBuf,
    host: Host,
    steps: AtomicUsize,
    handled: Mutex<HashSet<MessageId>>,
}

impl<'a> Agent<'a> {
    pub fn start(sandbox: &'a Sandbox, role: &'a Role) -> Result<Self> {
        let folder = sandbox.folder_of(role.worktree);
        let host = Host::start(sandbox.own_program(&folder)?)?;
        Ok(Self { sandbox, role, folder, host, steps: AtomicUsize::new(0), handled: Mutex::default() })
    }

    /// Returns only when the demo is over.
    pub fn follow_script(&self) -> Result<()> {
        self.hook("start", json!({}))?;
        self.prompt(self.role.task)?;
        self.read(self.role.test_file)?;
        (self.role.script)(self)?;
        loop {
            self.finish()?;
            self.prompt("go on")?;
            (0..if self.role.worktree.is_some() { 1 } else { 4 })
                .try_for_each(|_| self.routine_work().map(drop))?;
        }
    }

    pub fn dismiss(&self) {
        self.host.kill();
    }

    fn prompt(&self, text: &str) -> Result<()> {
        self.hook("prompt", json!({"text": text})).map(drop)
    }

    /// Ends its turn. In a worktree it commits first, and then waits for a message, so that its branch is ready to land.
    fn finish(&self) -> Result<()> {
        if self.role.worktree.is_some() {
            self.commit()?;
        }
        self.hook("stop", json!({"message": self.role.summary}))?;
        let rest = if self.role.worktree.is_some() { Duration::MAX } else { self.next_pause() * 5 };
        self.sandbox.pause(rest, |rows| self.has_mail(rows))
    }

    fn commit(&self) -> Result<()> {
        self.run(&format!("git commit -qam {}", shlex::try_quote(self.role.task)?))
    }

    /// Brings the base in. Where that conflicts it keeps both sides, which is right for a changelog.
    fn catch_up(&self) -> Result<()> {
        self.commit()?;
        self.run("git merge -q --no-edit main || { grep -v '^[<=>]\\{7\\}' CHANGELOG.md > merged && mv merged CHANGELOG.md; }")?;
        self.commit()
    }

    pub fn read(&self, path: &str) -> Result<()> {
        self.tool("read", json!({"paths": [path]}), || Ok(())).map(drop)
    }

    /// Replaces the first `old`. As a model would, it tries again after a refusal, and then gets on
    /// with other work between tries.
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Result<()> {
        while !self.try_edit(path, old, new)? && !self.try_edit(path, old, new)? {
            self.routine_work()?;
        }
        Ok(())
    }

    fn try_edit(&self, path: &str, old: &str, new: &str) -> Result<bool> {
        let file = self.folder.join(path);
        // Someone may have changed it by hand, from the control room.
        if !fs::read_to_string(&file).is_ok_and(|text| text.contains(old)) {
            return Ok(true);
        }
        let edit = json!({"tool": "Edit", "files": [{"path": path, "old_string": old, "new_string": new}]});
        self.tool("edit", edit, || Ok(fs::write(&file, fs::read_to_string(&file)?.replacen(old, new, 1))?))
    }

    /// Runs `command` for real. If it fails, the agent carries on.
    pub fn run(&self, command: &str) -> Result<()> {
        let run = || {
            let _ = sandbox::shell(self.sandbox.dirs.home(), &self.folder, command);
            Ok(())
        };
        self.tool("command", json!({"command": command}), run).map(drop)
    }

    /// Takes the time that `command` would, with nothing run.
    pub fn pretend_to_run(&self, command: &str) -> Result<()> {
        self.tool("command", json!({"command": command}), || self.think()).map(drop)
    }

    pub fn ask_permission(&self, command: &str) -> Result<()> {
        self.hook("permission", json!({"about": command})).map(drop)
    }

    /// A moment passes, cut short by a message.
    pub fn think(&self) -> Result<()> {
        self.sandbox.pause(self.next_pause(), |rows| self.has_mail(rows))
    }

    /// A little everyday work on its own tests. Gives what its hooks have told it since last time.
    pub fn routine_work(&self) -> Result<Vec<Notice>> {
        self.think()?;
        match self.steps.fetch_add(1, Ordering::Relaxed) {
            step if step % 3 == 2 => self.pretend_to_run("npm test")?,
            step => self.add_test(&format!("handles case {}", step + 1))?,
        }
        let notices = self.notices();
        for notice in &notices {
            match notice {
                Notice::Tell { .. } if self.is_behind() => self.catch_up()?,
                Notice::Tell { text, .. } => self.add_test(text)?,
                Notice::Rewritten { paths, .. } => paths.iter().try_for_each(|path| self.read(path))?,
                _ => {}
            }
        }
        Ok(notices)
    }

    /// Does routine work until it hears something that `pick` wants.
    pub fn work_until<T>(&self, pick: impl Fn(Notice) -> Option<T>) -> Result<T> {
        loop {
            if let Some(picked) = self.routine_work()?.into_iter().find_map(&pick) {
                return Ok(picked);
            }
        }
    }

    fn add_test(&self, title: &str) -> Result<()> {
        let added = format!("  it.todo({});\n}});", Value::from(title));
        self.try_edit(self.role.test_file, "\n});", &format!("\n{added}")).map(drop)
    }

    fn is_behind(&self) -> bool {
        let behind = |rows: &Rows| Some(rows.work_of(self.in_room(rows)?)?.behind);
        self.role.worktree.is_some() && self.sandbox.read_room(behind) > Some(0)
    }

    /// This agent's row.
    pub fn in_room<'r>(&self, rows: &'r Rows) -> Option<&'r protocol::Agent> {
        rows.agents.values().find(|agent| *agent.session == *self.role.session)
    }

    pub fn has_mail(&self, rows: &Rows) -> bool {
        self.mail(rows).any(|message| message.delivered.is_none())
    }

    fn mail<'r>(&self, rows: &'r Rows) -> impl Iterator<Item = &'r Message> {
        let id = self.in_room(rows).map(|agent| &agent.id);
        rows.messages
            .values()
            .filter(move |message| Some(&message.agent) == id && message.audience == Audience::Model)
    }

    /// A script cannot read prose, so it looks up the notices that its hooks have delivered.
    fn notices(&self) -> Vec<Notice> {
        let mut handled = lock(&self.handled);
        self.sandbox.read_room(|rows| {
            let new = self
                .mail(rows)
                .filter(|message| message.delivered.is_some() && handled.insert(message.id.clone()));
            new.map(|message| message.notice.clone()).collect()
        })
    }

    fn next_pause(&self) -> Duration {
        let step = self.steps.load(Ordering::Relaxed) + self.role.task.len();
        Duration::from_millis(PAUSES_MS[step % PAUSES_MS.len()])
    }

    /// Whether the tool was allowed to run.
    fn tool(&self, kind: &str, call: Value, act: impl FnOnce() -> Result<()>) -> Result<bool> {
        let is_allowed = self.hook(&format!("before_{kind}"), call.clone())?;
        if is_allowed {
            act()?;
            self.hook(&format!("after_{kind}"), call)?;
        }
        Ok(is_allowed)
    }

    fn hook(&self, event: &str, mut payload: Value) -> Result<bool> {
        payload["event"] = event.into();
        payload["agent"] = self.role.product.into();
        payload["session"] = self.role.session.into();
        Ok(self.host.hook(&payload)?.refuse.is_none())
    }
}
