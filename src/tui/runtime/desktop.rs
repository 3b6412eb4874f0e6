//! Reaching out of the screen: title, bell, notifications, clipboard, editor and tmux.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crossterm::clipboard::CopyToClipboard;

use super::terminal;
use crate::protocol::text::inert;
use crate::tui::config::Notifications;

const MAX_NOTICE_CHARS: usize = 200;

pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

pub fn in_tmux() -> bool {
    !variable("TMUX").is_empty()
}

fn safe(text: &str) -> String {
    inert(text).chars().take(MAX_NOTICE_CHARS).collect()
}

pub fn set_title(title: &str) -> io::Result<()> {
    terminal::write(format!("\x1b]2;{}\x1b\\", safe(title)).as_bytes())
}

pub fn alert(text: &str, bell: bool, notifications: Notifications) -> io::Result<()> {
    let notification = notification(text, notifications, &variable("TERM"), in_tmux());
    terminal::write(format!("{}{notification}", if bell { "\x07" } else { "" }).as_bytes())
}

/// Only `TERM` crosses ssh, and a terminal ignores a sequence that it does not know.
fn notification(text: &str, kind: Notifications, term: &str, in_tmux: bool) -> String {
    let text = safe(text).replace(';', ",");
    let prefers_777 = term.starts_with("foot") || term.starts_with("rxvt");
    let sequence = match kind {
        Notifications::Off => return String::new(),
        Notifications::Auto if term == "linux" => return String::new(),
        Notifications::Osc777 => format!("\x1b]777;notify;agentmash-tui;{text}\x1b\\"),
        Notifications::Auto if prefers_777 => {
            return notification(&text, Notifications::Osc777, term, in_tmux);
        }
        Notifications::Osc9 | Notifications::Auto => format!("\x1b]9;agentmash-tui: {text}\x1b\\"),
    };
    let through_tmux = in_tmux || term.starts_with("tmux");
    if through_tmux { format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b")) } else { sequence }
}

/// tmux drops a program's own request by default, but passes on its buffers.
pub fn copy(text: &str) -> io::Result<()> {
    let text = inert(text);
    if in_tmux() && tmux(&["load-buffer", "-w", "-"], &text).is_ok() {
        return Ok(());
    }
    crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
}

pub fn jump_to_pane(pane: &str) -> Result<(), String> {
    // The room supplied it, so nothing but a pane's id reaches tmux.
    let is_id = pane.strip_prefix('%').is_some_and(|number| number.parse::<u32>().is_ok());
    let jumped = is_id && tmux(&["switch-client", "-t", pane], "").is_ok();
    if jumped { Ok(()) } else { Err(format!("This tmux server has no pane {pane}")) }
}

fn tmux(args: &[&str], input: &str) -> io::Result<()> {
    let mut child = Command::new("tmux")
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let written = child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input.as_bytes()));
    if child.wait()?.success() { written } else { Err(io::Error::other("tmux refused")) }
}

/// Waits for the editor. `file` is absolute, so it cannot be taken for an option.
pub fn edit(file: &Path, line: u32) -> Result<(), String> {
    let editor = ["VISUAL", "EDITOR"].map(variable).into_iter().find(|editor| !editor.trim().is_empty());
    let words = shlex::split(&editor.unwrap_or_else(|| "vi".into())).unwrap_or_default();
    let (program, options) = words.split_first().ok_or("$EDITOR is not a command")?;
    let status = Command::new(program).args(options).args(editor_arguments(program, file, line)).status();
    match status.map_err(|error| format!("Cannot run {program}: {error}; set $EDITOR"))? {
        status if status.success() => Ok(()),
        status => Err(format!("{program} ended with {status}")),
    }
}

fn editor_arguments(program: &str, file: &Path, line: u32) -> Vec<String> {
    let file = file.display();
    match program.rsplit('/').next().unwrap_or(program) {
        "code" | "code-insiders" | "codium" | "cursor" | "windsurf" => {
            vec!["--goto".into(), format!("{file}:{line}")]
        }
        "hx" | "helix" | "subl" | "zed" => vec![format!("{file}:{line}")],
        _ => vec![format!("+{line}"), file.to_string()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_end_a_notification_early() {
        let sent = notification("a\x07b\x1b\\c;d\u{9c}", Notifications::Auto, "foot", false);
        assert_eq!(sent, "\x1b]777;notify;agentmash-tui;ab\\c,d\x1b\\");
    }

    #[test]
    fn a_notification_is_wrapped_for_tmux_on_either_side_of_ssh() {
        let wrapped = "\x1bPtmux;\x1b\x1b]9;agentmash-tui: hi\x1b\x1b\\\x1b\\";
        assert_eq!(notification("hi", Notifications::Auto, "screen-256color", true), wrapped);
        assert_eq!(notification("hi", Notifications::Auto, "tmux-256color", false), wrapped);
    }
}
