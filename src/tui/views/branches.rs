//! The Branches view: each line of work in the order to land it, the pairs as a matrix, and the files that clash.

use ratatui::layout::Rect;

use super::context::Context;
use super::lists::MARGINS;
use super::rows::{AMPLE, whole_if_it_fits};
use super::{NARROW, Painter, TALL, WIDE, marks};
use crate::protocol::text::listed;
use crate::protocol::{Merge, Work, WorkKind};
use crate::tui::app::branches::{Clash, agents_of, base_of, name_of};
use crate::tui::app::entry::{Entry, Thing};
use crate::tui::app::panes::Pane;
use crate::tui::theme::Ink;
use crate::tui::widgets::canvas::{padded, size, split_left, split_top};
use crate::tui::widgets::words::{Words, path, say, width};

/// The columns of a branch's row, in the order in which a narrow screen keeps them.
const NAME: usize = 0;
const STATE: usize = 1;
const CLASHES: usize = 2;
const CHECK: usize = 3;
const SIZE: usize = 4;
const COMMITS: usize = 5;
const AGENTS: usize = 6;
const REASON: usize = 7;
type Cells = [Words; 8];

const MATRIX_CELL: usize = 3;
/// Only so many rows are measured, as a column that is a little off costs less than a slow frame.
const MEASURED_ROWS: usize = 100;

impl Painter<'_> {
    pub(super) fn branches(&mut self, area: Rect) {
        let (context, list, (width, height)) = (self.context, self.app.list(Pane::Branches), size(area));
        let clashes = Clash::all(context.rows);
        let works = list.entries().iter().filter_map(|entry| match self.app.room.thing(entry)? {
            Thing::Branch(work) => Some(work),
            _ => None,
        });
        let works: Vec<_> = works.take(MEASURED_ROWS).collect();
        let in_order: Vec<_> =
            works.iter().copied().filter(|work| self.app.room.order.contains_key(&work.id)).collect();
        let matrix = context.matrix(&in_order, &clashes);
        let matrix_width = matrix.iter().map(Words::width).max().unwrap_or(0) + 4;
        let has_matrix = in_order.len() > 1 && width >= WIDE && width >= matrix_width + 80;
        let is_beside_list = has_matrix && height < TALL;
        let list_width = if is_beside_list { width - matrix_width } else { width };
        let cells = |work: &Work| context.branch_cells(work, &clashes, width < NARROW);
        let rows: Vec<_> = works.iter().copied().map(cells).collect();
        let row_width = list_width.saturating_sub(MARGINS + 2);
        let [fitted, ample] = [row_width, AMPLE].map(|room| column_widths(&rows, room));
        // A row wraps to show its columns whole, not to gain more.
        let ample =
            std::array::from_fn(
                |column| if column == REASON && fitted[column] == 0 { 0 } else { ample[column] },
            );
        let describe = |entry: &Entry, room: usize, most: usize| {
            let (Entry::Branch(_), Some(Thing::Branch(work))) = (entry, context.app.room.thing(entry)) else {
                return context.row(entry, room, most);
            };
            let short = in_columns(cells(work), fitted).cut(room);
            whole_if_it_fits(vec![short], most, || {
                in_columns(cells(work), ample).flow(Words::default(), room)
            })
        };
        // Where there is height for the lines of a conflict below, wrapped rows must leave it.
        let most = if height >= 30 { height * 2 / 5 } else { height };
        let lines = self.lines_needed(Pane::Branches, list_width, most, describe).max(list.entries().len());
        let needed = lines.max(if is_beside_list { matrix.len() } else { 0 }) + 2;
        let (upper, lower) = split_top(
            area,
            if height < 14 || list.count() == 0 { height } else { needed.clamp(4, height * 11 / 20) },
        );
        let (left, right, lower) = if has_matrix && !is_beside_list {
            let (lower, right) = split_left(lower, width - matrix_width);
            (upper, right, lower)
        } else {
            let (left, right) = split_left(upper, if has_matrix { width - matrix_width } else { width });
            (left, right, lower)
        };

        let inner = self.pane(left, Pane::Branches);
        self.entries(inner, Pane::Branches, 1, describe);
        if let Some(run) = self.app.landing.run.as_ref().filter(|run| run.outcome.is_none()) {
            self.canvas.label(left, 0, say(Ink::Warning, format!("◐ running {}", context.age(run.started))));
        }
        if has_matrix {
            let inner = self.canvas.panel(right, say(Ink::Strong, "Pairs"), Ink::Border);
            self.canvas.put_all(padded(inner), matrix);
        }
        match (self.app.selected_thing(), &self.app.preview) {
            (Some(Thing::Clash(clash)), Some(preview)) if clash.file.merge == Merge::Conflict => {
                self.changes(lower, preview)
            }
            _ => self.details_and_preview(lower),
        }
    }
}

fn in_columns(mut cells: Cells, widths: [usize; 8]) -> Words {
    let shown = [NAME, STATE, AGENTS, SIZE, COMMITS, CLASHES, CHECK, REASON].into_iter();
    shown
        .fold(Words::default(), |row, column| row.column(std::mem::take(&mut cells[column]), widths[column]))
        .trim_end()
}

/// Each column as wide as its content, while there is room. One that does not fit is left out, or is cut if it is text.
fn column_widths(rows: &[Cells], mut room: usize) -> [usize; 8] {
    let whole = room;
    std::array::from_fn(|column| {
        let wanted = rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let given = match column {
            NAME => wanted.min(whole * 9 / 20),
            CLASHES => wanted.min(room).min((whole / 4).max(room.saturating_sub(whole / 3))),
            REASON if room >= 24 => wanted.min(room),
            _ if wanted <= room => wanted,
            _ => 0,
        };
        room = room.saturating_sub(if given > 0 { given + 2 } else { 0 });
        given
    })
}

impl Context<'_> {
    fn branch_cells(&self, work: &Work, clashes: &[Clash], is_narrow: bool) -> Cells {
        let (turn, agents) = (self.app.room.order.get(&work.id), agents_of(work, self.rows));
        let number = match turn {
            Some(turn) => say(if turn.is_first { Ink::Good } else { Ink::Warning }, turn.number),
            None => Words::default(),
        };
        let mark = agents.first().map_or_else(|| say(Ink::Text, " "), |agent| self.mark(agent));
        let digits = self.app.room.order.len().max(1).ilog10() as usize + 1;
        let name = say(if turn.is_some() { Ink::Strong } else { Ink::Muted }, name_of(work));
        let mut names: Vec<_> =
            agents.iter().filter(|agent| !agent.has_ended()).map(|agent| self.name(&agent.id)).collect();
        names.retain(|name| name != name_of(work));
        if work.place.clone != self.app.session.clone && names.is_empty() {
            names.push(work.developer.to_string());
        }
        let mut cells = Cells::default();
        cells[NAME] = number.align_right(digits).text(" ").then(mark).text(" ").then(name);
        cells[STATE] = marks::branch_state(work);
        cells[CLASHES] = marks::clashes(work, clashes);
        cells[CHECK] = self.check_mark(work, is_narrow);
        cells[SIZE] = marks::lines(marks::size_of(work));
        cells[COMMITS] = marks::ahead_and_behind(work);
        cells[AGENTS] = say(Ink::Text, listed(names, 2));
        cells[REASON] = say(Ink::Muted, turn.map_or("", |turn| &turn.reason));
        cells
    }

    /// A row for each branch, and a column for the base and for each branch.
    fn matrix(&self, works: &[&Work], clashes: &[Clash]) -> Vec<Words> {
        let base = base_of(self.app.session.clone.as_ref(), self.rows);
        let number = |work: &Work| self.app.room.order.get(&work.id).map_or(0, |turn| turn.number);
        let name_width = works.iter().map(|work| width(name_of(work))).max().unwrap_or(0) + 3;
        let label =
            |work: &Work| if work.kind == WorkKind::Base { " base".into() } else { number(work).to_string() };
        let cell = |other: &Work, words: Words| words.align_right(MATRIX_CELL.max(width(&label(other))));
        let columns = || base.into_iter().chain(works.iter().copied());
        let heading = columns().fold(Words::default().pad(name_width), |line, other| {
            line.then(cell(other, say(Ink::Muted, label(other))))
        });
        let row = |work: &&Work| {
            let start = say(Ink::Muted, format!("{:<3}", number(work)))
                .text(name_of(work))
                .cut(name_width)
                .pad(name_width);
            columns().fold(start, |line, other| {
                let worst = clashes
                    .iter()
                    .find(|clash| clash.other_than(work).is_some_and(|side| side.id == other.id));
                let (ink, mark) = marks::merge(worst.map_or(Merge::Clean, |clash| clash.file.merge));
                line.then(cell(
                    other,
                    if other.id == work.id { say(Ink::Border, "·") } else { say(ink, mark) },
                ))
            })
        };
        std::iter::once(heading).chain(works.iter().map(row)).collect()
    }

    pub(super) fn clash_row(&self, clash: &Clash, width: usize) -> Words {
        let (ink, mark) = marks::merge(clash.file.merge);
        let other = if clash.is_with_upstream() { "its upstream" } else { name_of(clash.b) };
        let sides = say(Ink::Text, name_of(clash.a)).muted(" and ").text(other);
        let note = clash
            .file
            .reason
            .as_deref()
            .or(clash.file.generated.then_some("generated: make it again after merging"));
        let file = path(&clash.file.path, width.saturating_sub(sides.width() + 4).max(width / 2));
        say(ink, mark).text(" ").then(file).beside(sides).beside(say(Ink::Muted, note.unwrap_or_default()))
    }
}
