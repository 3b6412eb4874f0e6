//! How lost work reads.

use crate::protocol::text::{counted, listed};
use crate::protocol::{Loss, LostFile, Victim};
use crate::tui::theme::Ink;
use crate::tui::views::context::Context;
use crate::tui::views::marks;
use crate::tui::widgets::charts::bar;
use crate::tui::widgets::document::Document;
use crate::tui::widgets::words::{Words, path, say, width};

const SHOWN_FILES: usize = 50;
const BAR_WIDTH: usize = 12;

fn size(file: &LostFile) -> u64 {
    u64::from(file.lines.added) + u64::from(file.lines.removed)
}

impl Context<'_> {
    fn victims<'a>(&self, victims: impl IntoIterator<Item = &'a Victim>) -> String {
        let name = |victim: &Victim| {
            victim.agent.as_ref().map_or(victim.name.clone(), |id| self.name_or(id, &victim.name).to_string())
        };
        listed(victims.into_iter().map(name), 2)
    }

    fn causes(&self, loss: &Loss) -> Vec<Words> {
        let commands = loss.suspects.iter().map(|suspect| {
            say(Ink::Strong, &suspect.command).muted(" by ").text(self.name_or(&suspect.agent, &suspect.name))
        });
        commands.chain(loss.suspects.is_empty().then(|| say(Ink::Text, "something with no hook"))).collect()
    }

    fn cause(&self, loss: &Loss) -> Words {
        match <[Words; 1]>::try_from(self.causes(loss)) {
            Ok([only]) => only,
            Err(several) => say(Ink::Text, format!("one of {} commands", several.len())),
        }
    }

    pub(super) fn loss_headline(&self, loss: &Loss) -> Words {
        let files = listed(loss.files.iter().map(|file| file.path.file_name()), 2);
        say(Ink::Text, files)
            .muted(" of ")
            .text(self.victims(loss.victims()))
            .muted(", wiped by ")
            .then(self.cause(loss).recolor(Ink::Text))
    }

    pub(super) fn loss_in_brief(&self, loss: &Loss) -> [Words; 2] {
        let lines = marks::lines(loss.files.iter().map(|file| file.lines).sum());
        [
            say(Ink::Muted, "$ ").then(self.cause(loss)),
            lines.muted(format!(" in {}, ", counted(loss.files.len(), "file"))).then(kept(loss)),
        ]
    }

    pub(super) fn loss(&self, loss: &Loss, document: &mut Document) {
        document.fields(if loss.suspects.len() > 1 { "one of" } else { "cause" }, self.causes(loss));
        let place = say(Ink::Accent, loss.place.branch.as_deref().unwrap_or("a checkout"));
        document.field(
            "on",
            place.ink(Ink::Warning, if loss.is_removed { ", whose worktree is gone" } else { "" }),
        );
        document.field("when", say(Ink::Text, self.ago(loss.at)));
        document.field("text", kept(loss).muted(format!(" on the machine of {}", loss.developer)));
    }

    /// A bar for each file, as long as the work that it lost.
    pub(super) fn what_went(&self, loss: &Loss, document: &mut Document) {
        document.heading(format!("What went: {}", counted(loss.files.len(), "file")));
        let largest = loss.files.iter().map(size).max().unwrap_or_default();
        let path_width =
            loss.files.iter().map(|file| width(&file.path)).max().unwrap_or_default().min(document.width / 2);
        let count_width =
            loss.files.iter().map(|file| marks::lines(file.lines).width()).max().unwrap_or_default();
        for file in loss.files.iter().take(SHOWN_FILES) {
            let whose = if file.is_kept {
                say(Ink::Text, self.victims(&file.authors))
            } else {
                say(Ink::Danger, "not kept")
            };
            let cells = [
                marks::lines(file.lines).pad(count_width),
                bar(Ink::Danger, size(file), largest, BAR_WIDTH).pad(BAR_WIDTH),
                whose,
            ];
            document
                .line(cells.into_iter().fold(path(&file.path, usize::MAX).pad(path_width), Words::beside));
        }
        if loss.files.len() > SHOWN_FILES {
            document.line(say(Ink::Muted, format!("and {} more", loss.files.len() - SHOWN_FILES)));
        }
    }
}

fn kept(loss: &Loss) -> Words {
    match loss.files.iter().filter(|file| !file.is_kept).count() {
        0 => say(Ink::Good, "✓ kept"),
        damaged => say(Ink::Danger, format!("✗ {} not kept", counted(damaged, "file"))),
    }
}
