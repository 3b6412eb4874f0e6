//! Taking the terminal, drawing on it, and always giving it back.
//!
//! ratatui's `Terminal` is not used: it writes on every draw, even of an unchanged frame, and it
//! panics when it is dropped after the terminal has gone.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::cursor::{Hide, Show};
use crossterm::event::{DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange};
use crossterm::style::Print;
use crossterm::terminal::{
    BeginSynchronizedUpdate, Clear, ClearType, DisableLineWrap, EnableLineWrap, EndSynchronizedUpdate,
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{execute, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

/// Clicks and the wheel only: crossterm's own command would report every movement too.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";
/// A terminal that reorders right-to-left text would move columns with it.
const REORDERING_OFF: &str = "\x1b[8l";
const REORDERING_ON: &str = "\x1b[8h";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Dropping it restores the terminal.
pub struct Screen {
    shown: Buffer,
}

impl Screen {
    pub fn open(mouse: bool) -> io::Result<Self> {
        // The theme honours NO_COLOR. crossterm would, too, by dropping bold and reverse with it.
        crossterm::style::force_color_output(true);
        let mut screen = Self { shown: Buffer::default() };
        screen.take(mouse)?;
        Ok(screen)
    }

    /// Also after a stop, when the shell may have changed the terminal's modes.
    pub fn take(&mut self, mouse: bool) -> io::Result<()> {
        restore();
        IS_TAKEN.store(true, Ordering::SeqCst);
        enable_raw_mode()?;
        self.repaint();
        let modes = Print(format!("{SAVE_TITLE}{REORDERING_OFF}"));
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            Hide,
            DisableLineWrap,
            EnableBracketedPaste,
            EnableFocusChange,
            modes
        )?;
        set_mouse(mouse)
    }

    pub fn repaint(&mut self) {
        self.shown = Buffer::default();
    }

    /// An empty frame of the terminal's size. A terminal that was never given one counts as 80x24.
    pub fn blank(&self) -> Buffer {
        let size = rustix::termios::tcgetwinsize(io::stdout())
            .ok()
            .filter(|size| size.ws_col > 0 && size.ws_row > 0);
        Buffer::empty(size.map_or(Rect::new(0, 0, 80, 24), |size| Rect::new(0, 0, size.ws_col, size.ws_row)))
    }

    /// Writes the cells that changed, in one piece, and nothing at all if none did.
    pub fn show(&mut self, frame: Buffer) -> io::Result<()> {
        let mut bytes = Vec::new();
        queue!(bytes, BeginSynchronizedUpdate)?;
        if self.shown.area != frame.area {
            self.shown = Buffer::empty(frame.area);
            queue!(bytes, Clear(ClearType::All))?;
        }
        let changes = self.shown.diff(&frame);
        if changes.is_empty() {
            return Ok(());
        }
        CrosstermBackend::new(&mut bytes).draw(changes.into_iter())?;
        queue!(bytes, EndSynchronizedUpdate)?;
        self.shown = frame;
        write(&bytes)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

pub fn write(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes)?;
    stdout.flush()
}

pub fn set_mouse(on: bool) -> io::Result<()> {
    write(if on { MOUSE_ON } else { MOUSE_OFF }.as_bytes())
}

pub fn is_taken() -> bool {
    IS_TAKEN.load(Ordering::SeqCst)
}

/// Safe to call twice, from any thread, and when the terminal has gone.
pub fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let modes = Print(format!("{MOUSE_OFF}{REORDERING_ON}{RESTORE_TITLE}"));
        let _ = disable_raw_mode();
        let _ = execute!(
            io::stdout(),
            modes,
            DisableFocusChange,
            DisableBracketedPaste,
            EnableLineWrap,
            LeaveAlternateScreen,
            Show
        );
    }
}

/// A panic on any thread restores the terminal before its message, and then calls `leave`.
pub fn restore_on_panic(leave: impl Fn() + Send + Sync + 'static) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        leave();
        report(panic);
    }));
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_panic_on_any_thread_restores_the_terminal_before_its_message() {
        const INSIDE: &str = "PANIC_IN_THIS_TERMINAL";
        if std::env::var_os(INSIDE).is_some() {
            restore_on_panic(|| ());
            std::mem::forget(Screen::open(true).unwrap());
            std::thread::spawn(|| panic!("on purpose")).join().unwrap_err();
            return;
        }
        let pty = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
        let mut command = portable_pty::CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_on_any_thread_restores_the_terminal"]);
        command.env(INSIDE, "1");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut bytes = Vec::new();
        let _ = pty.master.try_clone_reader().unwrap().read_to_end(&mut bytes);
        child.wait().unwrap();

        let mut terminal = vt100::Parser::default();
        terminal.process(&bytes);
        let screen = terminal.screen();
        assert!(String::from_utf8_lossy(&bytes).contains("\x1b[?1049h"));
        assert!(screen.contents().contains("on purpose"), "{}", screen.contents());
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    }
}
