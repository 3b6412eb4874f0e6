//! What the screen looks like. Review a change with `cargo insta review`, or `INSTA_UPDATE=always`.

use ratatui::style::Style;

use super::story::change;
use super::*;
use crate::client::Failure;
use crate::protocol::request::HookEvent;
use crate::protocol::{ChangeKind, Product};
use crate::tui::theme::BUILT_IN;
use crate::tui::widgets::ascii::transliterate;

const SIZES: [(u16, u16); 3] = [(120, 40), (80, 24), (40, 20)];

pub(super) fn snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

impl Desk {
    fn at_each_size(&mut self, name: &str) {
        let screens = SIZES.map(|size| {
            self.size = size;
            format!("{}x{}\n{}", size.0, size.1, self.screen())
        });
        snapshot(name, &screens.join("\n\n"));
    }

    fn lose_the_room(&mut self) -> &mut Self {
        let cause = Failure::Unreachable("Connection refused".into());
        self.send(Msg::Feed(FeedEvent::Lost { cause, retry_in: Duration::from_secs(8) }));
        self.wait(4)
    }
}

#[test]
fn every_view_for_a_team_and_for_one_person() {
    for (who, story) in [("team", Story::team()), ("solo", Story::solo())] {
        let mut desk = Desk::at(story, 120, 40);
        for (number, name) in (1..=8).zip(View::all().iter().map(|view| view.tab().name)) {
            desk.press(&number.to_string()).at_each_size(&format!("{}_{who}", name.to_lowercase()));
        }
    }
}

#[test]
fn every_view_of_a_crowded_room() {
    let mut desk = Desk::at(Story::crowd(), 120, 40);
    let rows = &desk.app.room.rows;
    assert!(rows.agents.len() == 30 && desk.app.room.queue.len() > 200 && rows.touches.len() > 5_000);
    let screens: Vec<_> = (1..=8).map(|view| desk.press(&view.to_string()).screen()).collect();
    snapshot("crowd", &screens.join("\n\n"));
}

#[test]
fn each_kind_of_item_says_what_its_keys_will_cause() {
    let mut desk = Desk::at(Story::solo(), 80, 24);
    let screens: Vec<_> = (0..6).map(|row| desk.press(if row == 0 { "g" } else { "j" }).screen()).collect();
    snapshot("queue_items", &screens.join("\n\n"));
}

#[test]
fn what_opens_over_a_view() {
    let desk = || Desk::at(Story::team(), 120, 40);
    desk().press("?").at_each_size("help");
    desk().press(":").write("merge").at_each_size("palette");
    desk().press("G r").at_each_size("resolve");
    desk().press("n").write("keep the old signature as an overload").at_each_size("prompt");
    desk().press("b").wait(1).at_each_size("undo_window");
    desk().select("Break").press("o a").wait(3).press("4 v").at_each_size("changes");
    desk().lose_the_room().at_each_size("unreachable");
    desk().wait(11 * 60).at_each_size("away");
}

#[test]
fn an_empty_room_says_what_to_do_next() {
    let mut desk = Desk::at(Story::new(), 80, 24);
    desk.app.session.connection = crate::tui::app::Connection::Unconnected;
    desk.at_each_size("welcome");
    desk.size = (80, 8);
    let screens: Vec<_> = (2..=9).map(|view| desk.press(&view.to_string()).screen()).collect();
    snapshot("empty", &screens.join("\n\n"));
}

/// The text, then a letter for the style of each cell, then what the letters stand for.
fn styled(buffer: &Buffer) -> String {
    let mut styles: Vec<Style> = Vec::new();
    let letter = |index: usize| char::from(b'A' + index as u8);
    let mut letter_of = |style: Style| {
        if !styles.contains(&style) {
            styles.push(style);
        }
        letter(styles.iter().position(|known| *known == style).unwrap())
    };
    let rows = buffer.content.chunks(buffer.area.width.into());
    let map: Vec<String> = rows.map(|row| row.iter().map(|cell| letter_of(cell.style())).collect()).collect();
    let legend = styles.iter().enumerate().map(|(index, style)| {
        format!("{} {} on {}, {:?}", letter(index), style.fg.unwrap(), style.bg.unwrap(), style.add_modifier)
    });
    format!("{}\n\n{}\n\n{}", text_of(buffer), map.join("\n"), legend.collect::<Vec<_>>().join("\n"))
}

#[test]
fn every_theme() {
    let mut desk = Desk::at(Story::team(), 80, 24);
    for (name, _) in BUILT_IN {
        snapshot(&format!("theme_{name}"), &styled(&desk.frame(&Theme::built_in(name).unwrap())));
    }
}

#[test]
fn ascii_has_a_stand_in_for_each_of_our_own_glyphs() {
    let mut desk = Desk::at(Story::team(), 120, 40);
    for keys in ["1", "2", "3", "4", "5", "6", "7", "8", "1 b", "u ?", "esc n", "", "9", "0", "d v"] {
        if keys.is_empty() {
            desk = Desk::day(120, 40);
        }
        let mut frame = desk.press(keys).frame(&Theme::default());
        let questions = text_of(&frame).matches('?').count();
        transliterate(&mut frame);
        let text = text_of(&frame);
        assert!(text.is_ascii() && text.matches('?').count() == questions, "{text}");
        if keys == "1" {
            snapshot("ascii", &text);
        }
    }
}

#[test]
fn no_size_panics() {
    let widths = (0..=12).chain([20, 39, 59, 60, 64, 72, 109, 110, 160]);
    let sizes: Vec<(u16, u16)> =
        widths.flat_map(|width| (0..=9).chain([12, 15, 18, 33]).map(move |height| (width, height))).collect();
    let draw_all = |desk: &mut Desk| {
        for &(width, height) in &sizes {
            desk.size = (width, height);
            assert_eq!(desk.frame(&Theme::default()).content.len(), usize::from(width * height));
        }
    };
    let mut desk = Desk::at(Story::team(), 120, 40);
    for keys in [
        "1",
        "tab tab",
        "2",
        "3",
        "4",
        "5",
        "6",
        "7",
        "8",
        "1 enter",
        "?",
        "esc :",
        "esc m",
        "esc n",
        "esc esc b /",
    ] {
        draw_all(desk.press(keys));
    }
    draw_all(desk.press("esc v"));
    draw_all(desk.press("esc").wait(11 * 60).lose_the_room());
    draw_all(&mut Desk::at(Story::new(), 0, 0));
    let mut desk = Desk::day(120, 40);
    for keys in ["1", "d", "v", "i", "esc 9", "G", "v", "V a", "0"] {
        draw_all(desk.press(keys));
    }
}

#[test]
fn hostile_text_stays_inert_and_keeps_the_columns_straight() {
    let hostile = "\x1b[2J\x1b]0;x\x07日本語👩‍👩‍👧❤️👍🏽 \u{202e}שלום e\u{301}\t\r\n";
    let mut story = Story::new();
    let [one, other] =
        ["一", "二"].map(|name| story.join("alice", Product::from("claude"), name, &"長い".repeat(250)));
    story.dispute(&one, &other, "src/日本/ユーザー.ts", "作成User");
    story.edit(&one, change("src/日本/👍.ts", "second", ChangeKind::Added));
    story.signal(&one, HookEvent::PermissionAsked { about: Some("x".into()), files: Vec::new() });
    let mut desk = Desk::at(story, 120, 40);
    // A server is not trusted to have cleaned anything.
    let rows = &mut desk.app.room.rows;
    rows.settings.label = Some(hostile.into());
    rows.agents
        .values_mut()
        .for_each(|agent| (agent.name, agent.task) = (hostile.into(), Some(hostile.repeat(20))));
    rows.events.iter_mut().for_each(|event| event.task = Some(hostile.into()));
    for (size, view) in SIZES.into_iter().flat_map(|size| (1..=8).map(move |view| (size, view))) {
        desk.size = size;
        let screen = desk.press(&view.to_string()).screen();
        assert!(
            !screen
                .contains(|c: char| (c.is_control() && c != '\n') || "\u{202e}\u{200d}\u{fe0f}".contains(c))
        );
        for line in screen.lines().filter(|line| line.starts_with(['│', '╭', '╰'])) {
            assert!(line.ends_with(['│', '╮', '╯', '┃']) && line.width() == usize::from(size.0), "{screen}");
        }
    }
}
