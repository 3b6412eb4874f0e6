//! A process for each scripted agent, since the room tells agents apart by the parent of their hooks.

use std::io::{BufRead, BufReader, Write, stdin, stdout};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, mpsc};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, getpgrp, getpid, kill_process_group};
use serde::Deserialize;
use serde_json::Value;

use crate::machine::lock;

/// What `hook json` answers.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub refuse: Option<String>,
}

pub struct Host {
    process: Child,
    pipes: Mutex<(ChildStdin, BufReader<ChildStdout>)>,
}

impl Host {
    /// `program` is this one.
    pub fn start(mut program: Command) -> anyhow::Result<Self> {
        program.args(["demo", "--host"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = program.process_group(0).spawn().context("cannot start a scripted agent")?;
        let (events, answers) = process.stdin.take().zip(process.stdout.take()).context("it has no pipes")?;
        Ok(Self { process, pipes: Mutex::new((events, BufReader::new(answers))) })
    }

    pub fn hook(&self, event: &Value) -> anyhow::Result<Answer> {
        let (events, answers) = &mut *lock(&self.pipes);
        events.write_all(format!("{event}\n").as_bytes())?;
        let mut answer = String::new();
        ensure!(answers.read_line(&mut answer)? > 0, "the agent has been stopped");
        Ok(serde_json::from_str(&answer).unwrap_or_default())
    }

    /// With the hook that it may be waiting in.
    pub fn kill(&self) {
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill();
        let _ = self.process.wait();
    }
}

/// Runs `hook json` on each line of stdin, and prints a line with its answer.
pub fn serve() -> anyhow::Result<()> {
    let program = std::env::current_exe()?;
    let (send, events) = mpsc::channel();
    std::thread::spawn(move || {
        stdin().lines().map_while(Result::ok).for_each(|event| drop(send.send(event)));
        // The demo has gone, and a hook that still waits would start its room again.
        if getpgrp() == getpid() {
            let _ = kill_process_group(getpid(), Signal::KILL);
        }
    });
    for event in events {
        let mut hook = Command::new(&program)
            .args(["hook", "json"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        hook.stdin.take().context("the hook has no stdin")?.write_all(event.as_bytes())?;
        writeln!(
            stdout(),
            "{}",
            String::from_utf8_lossy(&hook.wait_with_output()?.stdout).replace('\n', "")
        )?;
    }
    Ok(())
}
