//! A program in a real pseudo-terminal, and the screen that a person would see.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::fd::BorrowedFd;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use super::{PATIENCE, eventually};

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const TAB: &str = "\t";

/// Dropping it kills the program.
pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    /// `None` once the terminal is closed.
    link: Option<Link>,
    output: Arc<Mutex<Output>>,
}

struct Link {
    master: Box<dyn MasterPty + Send>,
    keyboard: File,
    closing: Arc<AtomicBool>,
    reader: JoinHandle<()>,
}

struct Output {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

impl Pty {
    /// Runs `command` with only the environment that it sets, as `Sandbox::command` gives it.
    pub fn spawn(command: &Command, columns: u16, rows: u16) -> Self {
        Self::start(builder(command), columns, rows)
    }

    /// As `spawn`, but the terminal does not control the program, so closing it sends no SIGHUP.
    pub fn spawn_without_sighup(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = builder(command);
        builder.set_controlling_tty(false);
        Self::start(builder, columns, rows)
    }

    fn start(builder: CommandBuilder, cols: u16, rows: u16) -> Self {
        let size = PtySize { rows, cols, ..PtySize::default() };
        let pair = portable_pty::native_pty_system().openpty(size).unwrap();
        let child = pair.slave.spawn_command(builder).unwrap();
        // SAFETY: `pair.master` owns the descriptor, and outlives this borrow.
        let master = unsafe { BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) };
        let keyboard = File::from(master.try_clone_to_owned().unwrap());
        let parser = vt100::Parser::new(nonzero(rows), nonzero(cols), 0);
        let output = Arc::new(Mutex::new(Output { parser, bytes: Vec::new() }));
        let closing = Arc::new(AtomicBool::new(false));
        let reader = std::thread::spawn({
            let (file, output, closing) = (keyboard.try_clone().unwrap(), output.clone(), closing.clone());
            move || read_until_closed(file, &output, &closing)
        });
        Self { child, link: Some(Link { master: pair.master, keyboard, closing, reader }), output }
    }

    /// The visible text, a line per row.
    pub fn screen(&self) -> String {
        self.with_screen(|screen| screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n"))
    }

    pub fn with_screen<T>(&self, read: impl FnOnce(&vt100::Screen) -> T) -> T {
        read(self.output.lock().unwrap().parser.screen())
    }

    /// Everything that the program has written, escape sequences included.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().bytes).into_owned()
    }

    pub fn bytes_written(&self) -> usize {
        self.output.lock().unwrap().bytes.len()
    }

    /// Waits until the screen shows `text`, and gives that screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn wait_for_all(&self, texts: &[&str]) -> String {
        self.wait_until(&texts.join(" and "), |screen| texts.iter().all(|text| screen.contains(text)))
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let screen = self.screen();
            if holds(&screen) {
                return screen;
            }
            assert!(started.elapsed() < PATIENCE, "gave up waiting for `{what}` on this screen:\n{screen}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Types `keys`. After [`ESC`], wait for its effect: with the next key it would read as Alt.
    pub fn press(&self, keys: &str) {
        (&self.link().keyboard).write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.output.lock().unwrap().parser.screen_mut().set_size(nonzero(rows), nonzero(cols));
        self.link().master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    /// Whether a shell would find the terminal as it left it.
    pub fn is_restored(&self) -> bool {
        let modes = tcgetattr(&self.link().keyboard).unwrap().local_modes;
        modes.contains(LocalModes::ICANON | LocalModes::ECHO)
            && self.with_screen(|screen| {
                !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
                    && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            })
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().try_into().unwrap()).unwrap(), signal).unwrap();
    }

    /// Closes the terminal under the program, as a dropped connection does.
    pub fn close(&mut self) {
        if let Some(link) = self.link.take() {
            link.closing.store(true, Ordering::Relaxed);
            link.reader.join().unwrap();
        }
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        eventually("the program to exit", || self.child.try_wait().unwrap())
    }

    fn link(&self) -> &Link {
        self.link.as_ref().unwrap()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
        self.close();
    }
}

fn builder(command: &Command) -> CommandBuilder {
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.env_clear();
    command.get_envs().filter_map(|(name, value)| Some((name, value?))).for_each(|(name, value)| {
        builder.env(name, value);
    });
    builder.cwd(command.get_current_dir().unwrap());
    builder
}

fn read_until_closed(mut master: File, output: &Mutex<Output>, closing: &AtomicBool) {
    let pause = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
    let mut chunk = [0; 16_384];
    while !closing.load(Ordering::Relaxed) {
        if !matches!(poll(&mut [PollFd::new(&master, PollFlags::IN)], Some(&pause)), Ok(1)) {
            continue;
        }
        let Ok(length @ 1..) = master.read(&mut chunk) else { return };
        let mut output = output.lock().unwrap();
        output.parser.process(&chunk[..length]);
        output.bytes.extend(&chunk[..length]);
    }
}

fn nonzero(size: u16) -> NonZeroU16 {
    NonZeroU16::new(size).unwrap()
}
