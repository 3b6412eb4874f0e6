//! The two sides of an escalation, a turn or a collision.

use crate::protocol::{
    AgentId, Basis, Branch, ChangeKind, Collision, Escalation, LineCount, Party, RepoPath, Side, SymbolName,
    TouchKey,
};
use crate::tui::app::entry::Thing;
use crate::tui::theme::Ink;
use crate::tui::views::context::Context;
use crate::tui::views::{NARROW, marks};
use crate::tui::widgets::document::Document;
use crate::tui::widgets::words::{Words, path, say};

const SHOWN_CHANGES: usize = 5;

#[derive(Default)]
pub struct SideView {
    name: String,
    branch: Option<Branch>,
    task: Option<String>,
    /// What it does, in two or three words.
    gist: &'static str,
    changes: Vec<Words>,
    file: Option<(RepoPath, Option<u32>)>,
    lines: LineCount,
}

impl Context<'_> {
    pub(super) fn sides(&self, thing: &Thing) -> Option<[SideView; 2]> {
        match *thing {
            Thing::Escalation(escalation) => {
                Some([&escalation.a, &escalation.b].map(|party| self.party(party, escalation)))
            }
            Thing::Turn { wait, path, holder } => {
                let holds = self.touch(&TouchKey { path: path.clone(), agent: holder.clone() }, &[]);
                Some([
                    SideView { gist: "holds the file", ..holds },
                    SideView { gist: "waits to edit it", ..self.agent(&wait.agent) },
                ])
            }
            Thing::Collisions(ref collisions) => Some(self.collision_sides(collisions[0])),
            _ => None,
        }
    }

    fn collision_sides(&self, collision: &Collision) -> [SideView; 2] {
        let [a, b] = [&collision.a, &collision.b].map(|key| self.touch(key, &collision.rating.shared));
        if collision.rating.basis == Basis::Import {
            [a, SideView { gist: "imports it", ..b }]
        } else {
            [a, b]
        }
    }

    fn agent(&self, id: &AgentId) -> SideView {
        let peer = self.rows.peer(id, self.now);
        SideView { name: peer.name, branch: peer.branch, task: peer.task, ..SideView::default() }
    }

    fn party(&self, party: &Party, escalation: &Escalation) -> SideView {
        let disputed = || party.targets.iter().filter(|target| escalation.covers(&target.symbol));
        let changes =
            disputed().map(|target| marks::change(target.kind, target.symbol.name(), target.destructive));
        let purpose = party.purpose.as_ref().map(|purpose| say(Ink::Muted, format!("declared as {purpose}")));
        SideView {
            name: self.name_or(&party.agent, &party.name),
            branch: party.place.branch.clone(),
            task: party.task.clone(),
            gist: gist(disputed().map(|target| target.kind).max()),
            changes: changes.take(SHOWN_CHANGES).chain(purpose).collect(),
            file: party.path.clone().map(|path| (path, party.line)),
            lines: party.lines.unwrap_or_default(),
        }
    }

    /// Its gist speaks only of the `shared` declarations.
    fn touch(&self, key: &TouchKey, shared: &[SymbolName]) -> SideView {
        let agent =
            SideView { file: Some((key.path.clone(), None)), gist: gist(None), ..self.agent(&key.agent) };
        let Some(touch) = self.rows.touches.get(key) else { return agent };
        let changes =
            touch.symbols.iter().map(|change| marks::change(change.kind, &change.name, change.destructive));
        let summary = touch
            .summary
            .as_ref()
            .filter(|_| touch.symbols.is_empty())
            .map(|summary| say(Ink::Muted, summary));
        SideView {
            branch: touch.place.branch.clone(),
            task: touch.task.clone().or(agent.task),
            gist: gist(
                touch
                    .symbols
                    .iter()
                    .filter(|change| shared.contains(&change.name))
                    .map(|change| change.kind)
                    .max(),
            ),
            changes: changes.take(SHOWN_CHANGES).chain(summary).collect(),
            file: Some((key.path.clone(), touch.line)),
            lines: touch.lines,
            name: agent.name,
        }
    }
}

fn gist(kind: Option<ChangeKind>) -> &'static str {
    match kind {
        None => "edits the file",
        Some(ChangeKind::Added) => "adds to it",
        Some(ChangeKind::Body) => "edits its body",
        Some(ChangeKind::Signature) => "changes its signature",
        Some(ChangeKind::Renamed) => "renames it",
        Some(ChangeKind::Moved) => "moves it",
        Some(ChangeKind::Removed) => "removes it",
    }
}

fn lettered(sides: &[SideView; 2]) -> impl Iterator<Item = (Words, &SideView)> {
    Side::ALL
        .iter()
        .zip(sides)
        .map(|(side, view)| (say(marks::side_ink(*side), format!("{side}  {}", view.name)), view))
}

pub fn in_brief(sides: &[SideView; 2], document: &mut Document) {
    let widest = |part: &dyn Fn(&SideView) -> &str| {
        sides.iter().map(|view| say(Ink::Text, part(view)).width()).max().unwrap_or(0)
    };
    let (name_width, gist_width) =
        (widest(&|view| &view.name).min(document.width / 3) + 3, widest(&|view| view.gist));
    for (name, view) in lettered(sides) {
        let (gist, task) = (say(Ink::Muted, view.gist), marks::task(view.task.as_deref()));
        if document.width < NARROW {
            document.line(name.beside(gist));
            document.line(say(Ink::Text, "   ").then(task));
        } else {
            document.line(Words::default().column(name, name_width).column(gist, gist_width).then(task));
        }
    }
}

pub fn in_full(sides: &[SideView; 2], document: &mut Document) {
    let (width, indent) = (document.width, || say(Ink::Text, "   "));
    for (name, view) in lettered(sides) {
        let file = view.file.as_ref().map(|(file, line)| {
            path(file, usize::MAX).muted(line.map(|line| format!(":{line}")).unwrap_or_default())
        });
        let place = file.unwrap_or_default().beside(marks::lines(view.lines));
        let name = name.beside(marks::branch(view.branch.as_deref(), &view.name));
        let fits_beside = name.width() + place.width() + 2 <= width;
        document.line(if fits_beside { name.spread(place.clone(), width) } else { name });
        document.hanging(indent(), marks::task(view.task.as_deref()));
        if view.changes.is_empty() {
            document.hanging(indent(), say(Ink::Text, view.gist));
        }
        view.changes.iter().for_each(|change| document.hanging(indent(), change.clone()));
        if !fits_beside && place.width() > 0 {
            document.line(indent().then(place));
        }
    }
}
