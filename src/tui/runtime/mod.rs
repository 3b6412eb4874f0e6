//! The event loop, and all of the control room's I/O. Keys are drawn at once, the feed is paced, and an idle room sleeps.
//!
//! The feed is applied only just before a frame, so a key always acts on what was drawn. If 500 updates and a key
//! arrive together, the key is handled first, against the rows that the person saw.

mod changes;
mod checkups;
mod desktop;
mod input;
mod jobs;
mod landing;
mod other_rooms;
mod review;
mod session;
mod shell;
mod terminal;

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::bail;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout_at};

pub use self::desktop::variable;
use self::input::Input;
use self::session::Session;
use self::terminal::Screen;
use super::Options;
use super::app::App;
use super::app::changes::Source;
use super::app::effect::{Effect, ShellRequest};
use super::app::outbox::Progress;
use super::app::panes::View;
use super::app::popup::Popup;
use super::app::review::as_message;
use super::config::Config;
use super::theme::Depth;
use super::update::{Msg, refresh, update};
use super::{views, widgets};
use crate::client::{Address, FeedEvent};
use crate::protocol::Timestamp;

/// The least time between two frames that the feed causes.
const FRAME: Duration = Duration::from_millis(16);
/// While keys keep coming, the feed is drawn right after each, when the next is least likely, and else only this often.
const FRAME_BETWEEN_KEYS: Duration = Duration::from_millis(60);
/// A huge room takes long to draw, so the feed then waits as long again, up to this.
const LONGEST_REST: Duration = Duration::from_millis(250);
/// The most time spent applying the feed before keys get their turn.
const FEED_BUDGET: Duration = Duration::from_millis(3);
/// How long quitting waits for decisions to be stored; less when the terminal has gone.
const SEND_PATIENCE: Duration = Duration::from_secs(5);
const HURRIED_PATIENCE: Duration = Duration::from_secs(1);

/// The time of the last key is written to disk when it is this much out of date, and on leaving.
const SEEN_PRECISION: Duration = Duration::from_mins(1);

#[expect(clippy::large_enum_variant, reason = "nearly every wake is a message")]
enum LoopEvent {
    Msg(Msg),
    /// The process was stopped from outside, and runs again.
    Continued,
    Panicked,
}

struct Runtime {
    options: Options,
    config: Config,
    app: App,
    session: Session,
    screen: Screen,
    input: Input,
    sender: UnboundedSender<LoopEvent>,
    wakes: UnboundedReceiver<LoopEvent>,
    /// Where to go once what was sent has been answered.
    next_room: Option<Address>,
    is_done: bool,
}

pub fn run(options: Options) -> anyhow::Result<()> {
    // The network has a thread of its own, so a stalled terminal never holds a decision back.
    let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let result = tokio.block_on(async {
        let mut runtime = Runtime::start(options)?;
        let looped = runtime.run().await;
        runtime.finish().await.and(looped)
    });
    tokio.shutdown_background();
    result
}

impl Runtime {
    fn start(options: Options) -> anyhow::Result<Self> {
        let wants_no_color = !variable("NO_COLOR").is_empty();
        let theme = options.look.theme.as_deref().or(wants_no_color.then_some("mono"));
        let (mut config, problems) = Config::load(options.dirs.config(), theme);
        config.theme = config.theme.reduced(Depth::of(&variable("TERM"), &variable("COLORTERM")));
        config.ascii |= options.look.ascii;
        let (sender, wakes) = unbounded_channel();
        let (session, setting) =
            Session::open(&options, options.found.address.clone(), options.is_browsing, sender.clone());
        let mut app = App::new(
            setting,
            &config,
            if options.is_browsing { View::All } else { options.look.view },
            Timestamp::now(),
        );
        app.finished.seen = session.seen.clone();
        if !problems.is_empty() {
            app.popup = Some(Popup::Report {
                title: "These settings keep their defaults".into(),
                lines: problems,
                scroll: 0,
            });
        }
        if let Some(proposal) =
            options.found.proposal.as_ref().filter(|proposal| proposal.address != options.found.address)
        {
            update(&mut app, Msg::Status(Err(proposal.to_string())), Timestamp::now());
        }
        let input = Input::start(sender.clone())?;
        let screen = Screen::open(config.mouse)?;
        Ok(Self {
            options,
            config,
            app,
            session,
            screen,
            input,
            sender,
            wakes,
            next_room: None,
            is_done: false,
        })
    }

    async fn run(&mut self) -> anyhow::Result<()> {
        match self.turn_until_done().await {
            // Writing to a terminal that has gone is one more way to learn of it.
            Err(error)
                if error.kind() == ErrorKind::BrokenPipe || error.raw_os_error() == Some(libc::EIO) =>
            {
                Ok(())
            }
            result => Ok(result?),
        }
    }

    async fn turn_until_done(&mut self) -> std::io::Result<()> {
        let (mut next_feed_frame, mut last_draw) = (Instant::now(), Duration::ZERO);
        let mut keys_until = Instant::now();
        while !self.is_done {
            let (started, is_for_key) = (Instant::now(), self.app.has_input);
            self.draw()?;
            // One slow frame, as when a summary is due, says nothing about the next.
            let draw_before = std::mem::replace(&mut last_draw, started.elapsed());
            let rested = Instant::now() + last_draw.min(draw_before).min(LONGEST_REST);
            if is_for_key {
                (next_feed_frame, keys_until) = (started, started + FRAME_BETWEEN_KEYS);
            } else {
                next_feed_frame = next_feed_frame.max(rested);
            }
            let alarm = self
                .app
                .next_wake()
                .map(|time| Instant::now() + time.since(Timestamp::now()) + Duration::from_millis(1));
            let feed = async {
                sleep_until(next_feed_frame).await;
                self.session.feed.recv().await
            };
            tokio::select! {
                biased;
                Some(wake) = self.wakes.recv() => self.wake(wake)?,
                Some(event) = feed => {
                    next_feed_frame = keys_until.max(Instant::now() + FRAME);
                    self.follow(event)?;
                    self.session.note_rows(&self.app.room.rows);
                }
                () = sleep_until(next_feed_frame.max(alarm.unwrap_or(started))), if alarm.is_some() => {
                    self.handle(Msg::Tick)?
                }
            }
        }
        Ok(())
    }

    fn wake(&mut self, wake: LoopEvent) -> std::io::Result<()> {
        match wake {
            LoopEvent::Msg(msg) => self.handle(msg),
            LoopEvent::Continued => self.retake(),
            LoopEvent::Panicked => {
                Err(std::io::Error::other("the control room stopped after the fault above"))
            }
        }
    }

    fn follow(&mut self, first: FeedEvent) -> std::io::Result<()> {
        let deadline = Instant::now() + FEED_BUDGET;
        self.handle(Msg::Feed(first))?;
        while Instant::now() < deadline
            && let Ok(event) = self.session.feed.try_recv()
        {
            self.handle(Msg::Feed(event))?;
        }
        Ok(())
    }

    fn handle(&mut self, msg: Msg) -> std::io::Result<()> {
        update(&mut self.app, msg, Timestamp::now()).into_iter().try_for_each(|effect| self.perform(effect))
    }

    fn draw(&mut self) -> std::io::Result<()> {
        if !self.app.outbox.is_sending()
            && let Some(address) = self.next_room.take()
        {
            self.change_room(address)?;
        }
        refresh(&mut self.app).into_iter().try_for_each(|effect| self.perform(effect))?;
        self.session.store_seen(&self.app.finished.seen, SEEN_PRECISION);
        self.app.time_zone = *chrono::Local::now().offset();
        let mut frame = self.screen.blank();
        let drawn = views::view(&self.app, &self.config.theme, &mut frame);
        self.app.remember(drawn);
        if self.config.ascii {
            widgets::ascii::transliterate(&mut frame);
        }
        // After a panic on another thread, the terminal is the shell's again.
        if terminal::is_taken() { self.screen.show(frame) } else { Ok(()) }
    }

    fn perform(&mut self, effect: Effect) -> std::io::Result<()> {
        match effect {
            Effect::Quit => self.is_done = true,
            Effect::Repaint => self.screen.repaint(),
            Effect::Mouse(on) => terminal::set_mouse(on)?,
            Effect::Title(title) => desktop::set_title(&title)?,
            Effect::Alert(text) => desktop::alert(&text, self.config.bell, self.config.notifications)?,
            Effect::Copy(text) => {
                desktop::copy(&text)?;
                self.handle(Msg::Status(Ok(format!("Sent to the clipboard: {text}"))))?;
            }
            Effect::JumpToPane(pane) => self.report(desktop::jump_to_pane(&pane))?,
            Effect::Edit(source) => self.edit(&source)?,
            Effect::Shell(request) => self.shell(&request)?,
            Effect::Suspend => self.suspend()?,
            Effect::Switch(address) => self.next_room = Some(address),
            Effect::Job(job) => self.session.start(job),
            Effect::Landing(job) => self.session.start_landing(job, &self.app.room.rows),
            Effect::StopLanding => self.session.stop_landing(),
        }
        Ok(())
    }

    fn report(&mut self, result: Result<(), String>) -> std::io::Result<()> {
        result.or_else(|why| self.handle(Msg::Status(Err(why))))
    }

    fn retake(&mut self) -> std::io::Result<()> {
        self.app.title.clear();
        self.screen.take(self.app.mouse)?;
        self.handle(Msg::Tick)
    }

    fn edit(&mut self, source: &Source) -> std::io::Result<()> {
        let Some(file) = self.session.file_of(source) else {
            return self.report(Err(format!("{} is not in a checkout on this machine", source.path)));
        };
        let edited = self.input.lend(|| {
            terminal::restore();
            desktop::edit(&file, source.line.unwrap_or(1))
        });
        self.retake()?;
        self.report(edited)
    }

    fn shell(&mut self, request: &ShellRequest) -> std::io::Result<()> {
        let Some(worktree) = self.session.worktree_for(&request.selection) else {
            return self.report(Err("That worktree is not on this machine".into()));
        };
        let ran = self.input.lend(|| {
            terminal::restore();
            shell::run(request, worktree.root())
        });
        self.retake()?;
        self.report(ran)
    }

    fn suspend(&mut self) -> std::io::Result<()> {
        self.session.wait_for_sends(HURRIED_PATIENCE);
        self.input.lend(|| {
            terminal::restore();
            rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)
        })?;
        self.retake()
    }

    fn change_room(&mut self, address: Address) -> std::io::Result<()> {
        if self.app.outbox.failed().next().is_some() {
            return self.report(Err("Send or discard what failed first, as it belongs to this room".into()));
        }
        if self.app.landing.is_running() {
            return self.report(Err("Stop the check first, or let it end".into()));
        }
        if self.app.comments.values().any(|comments| !comments.is_empty()) {
            return self.report(Err(
                "Send or remove your review comments first, as they belong to this room".into(),
            ));
        }
        self.session.store_seen(&self.app.finished.seen, Duration::ZERO);
        let setting;
        (self.session, setting) = Session::open(&self.options, address, false, self.sender.clone());
        let App { view, muted, mouse, has_focus, .. } = self.app;
        self.app = App { muted, mouse, has_focus, ..App::new(setting, &self.config, view, Timestamp::now()) };
        self.app.finished.seen = self.session.seen.clone();
        Ok(())
    }

    /// Sends what is waiting, gives the terminal back, and names whatever the room did not store.
    async fn finish(mut self) -> anyhow::Result<()> {
        let _ = self.handle(Msg::Leave);
        self.session.stop_landing();
        self.session.store_seen(&self.app.finished.seen, Duration::ZERO);
        let deadline =
            Instant::now() + if self.input.is_leaving() { HURRIED_PATIENCE } else { SEND_PATIENCE };
        while self.app.outbox.is_sending() {
            let _ = self.draw();
            let Ok(Some(wake)) = timeout_at(deadline, self.wakes.recv()).await else { break };
            if let LoopEvent::Msg(answer @ Msg::Answered(..)) = wake {
                update(&mut self.app, answer, Timestamp::now());
            }
        }
        self.session.end_landings(deadline).await;
        let unsent = self.app.outbox.items.iter().map(|outgoing| match &outgoing.progress {
            Progress::Failed(cause) => format!("not stored: {} ({cause})", outgoing.draft.summary),
            _ => format!("not confirmed: {} (the room did not answer in time)", outgoing.draft.summary),
        });
        let comments = self.app.comments.values().filter(|comments| !comments.is_empty());
        let unsent = unsent.chain(comments.map(|comments| format!("not sent: {}", as_message(comments))));
        match unsent.collect::<Vec<_>>().join("\n") {
            lost if lost.is_empty() => Ok(()),
            lost => bail!(lost),
        }
    }
}
