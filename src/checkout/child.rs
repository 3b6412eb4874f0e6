//! Runs a program until a deadline. It gets a process group of its own, so that whatever it has
//! started, such as a clean filter, ends with it.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::machine::lock;

/// After SIGTERM git removes its lock files, which it cannot do after SIGKILL.
const GRACE: Duration = Duration::from_millis(50);
/// How often to ask whether it has exited while something that it started keeps its pipes open.
const EXIT_CHECK: Duration = Duration::from_millis(100);

struct Children {
    groups: Vec<Pid>,
    /// When this process is going to exit. No child may run past it.
    last_moment: Option<Instant>,
}

static CHILDREN: Mutex<Children> = Mutex::new(Children { groups: Vec::new(), last_moment: None });

/// For a process that will be ended after `limit`: git that it starts from now on is ended first.
pub fn end_git_within(limit: Duration) {
    lock(&CHILDREN).last_moment = Instant::now().checked_add(limit.saturating_sub(GRACE * 2));
}

/// For a process that is about to exit: ends the git that its other threads run, and starts no more.
pub fn end_git() {
    let mut children = lock(&CHILDREN);
    children.last_moment = Some(Instant::now());
    end_groups(&children.groups);
}

fn end_groups(groups: &[Pid]) {
    let signal = |signal| groups.iter().filter(|group| kill_process_group(**group, signal).is_ok()).count();
    if signal(Signal::TERM) > 0 {
        std::thread::sleep(GRACE);
        signal(Signal::KILL);
    }
}

/// Past `limit`, the error is [`ErrorKind::TimedOut`].
pub(super) fn run(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let (mut child, deadline) = {
        let mut children = lock(&CHILDREN);
        let deadline = Instant::now() + limit;
        let deadline = children.last_moment.map_or(deadline, |last| last.min(deadline));
        if deadline <= Instant::now() {
            return Err(ErrorKind::TimedOut.into());
        }
        let child = command.spawn()?;
        children.groups.push(Pid::from_child(&child));
        (child, deadline)
    };
    let (group, output) = (Pid::from_child(&child), converse(&mut child, input, deadline));
    if output.is_err() {
        end_groups(&[group]);
        // One that is stuck in the kernel, as on a dead file server, must not hold this thread.
        std::thread::spawn(move || child.wait());
    }
    lock(&CHILDREN).groups.retain(|other| *other != group);
    output
}

/// Writes and reads by turns: git answers while it reads, so doing one first could fill both pipes.
fn converse(child: &mut Child, mut input: &[u8], deadline: Instant) -> io::Result<Output> {
    let mut stdin = unblocked(child.stdin.take().filter(|_| !input.is_empty()))?;
    let mut outputs =
        [(unblocked(child.stdout.take())?, Vec::new()), (unblocked(child.stderr.take())?, Vec::new())];
    // Its pipes close a moment before its exit can be seen.
    let mut nap = Duration::from_micros(20);
    loop {
        let exited = child.try_wait()?;
        match stdin.as_mut().map(|pipe| pipe.write(input)) {
            Some(Ok(written)) if written < input.len() => input = &input[written..],
            Some(Err(error)) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            // All is written, or it has stopped reading, and then its exit status says why.
            _ => stdin = None,
        }
        for (pipe, bytes) in &mut outputs {
            match pipe.as_mut().map(|pipe| pipe.read_to_end(bytes)) {
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
                Some(Err(error)) => return Err(error),
                _ => *pipe = None,
            }
        }
        if let Some(status) = exited {
            let [(_, stdout), (_, stderr)] = outputs;
            return Ok(Output { status, stdout, stderr });
        }
        let left =
            deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?.min(EXIT_CHECK);
        let readable = outputs.iter().flat_map(|(pipe, _)| pipe).map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let mut pipes: Vec<_> =
            readable.chain(stdin.iter().map(|it| PollFd::new(it, PollFlags::OUT))).collect();
        if pipes.is_empty() {
            std::thread::sleep(nap);
            nap = (nap * 2).min(left);
        } else {
            // A signal only makes this turn of the loop shorter.
            let _ = poll(&mut pipes, Some(&Timespec { tv_sec: 0, tv_nsec: left.subsec_nanos() as _ }));
        }
    }
}

fn unblocked(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let Some(file) = pipe.map(|pipe| File::from(pipe.into())) else { return Ok(None) };
    rustix::io::ioctl_fionbio(&file, true)?;
    Ok(Some(file))
}
