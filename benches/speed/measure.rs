//! Clocks, percentiles, and what the kernel knows about a process.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::report::Figure;

/// Lets the work that the previous command left behind finish, so that it is charged to neither.
const SETTLE: Duration = Duration::from_millis(40);

#[derive(Default)]
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn add(&mut self, time: Duration) {
        self.0.push(time);
    }

    /// Times a whole process, and gives what it printed.
    #[track_caller]
    pub fn run(&mut self, command: &mut Command, expected_status: i32) -> Vec<u8> {
        std::thread::sleep(SETTLE);
        let started = Instant::now();
        let output = command.stderr(Stdio::inherit()).output().unwrap();
        self.add(started.elapsed());
        assert_eq!(output.status.code(), Some(expected_status), "{command:?}");
        output.stdout
    }

    pub fn median(&self) -> Duration {
        self.percentile(50)
    }

    pub fn percentile(&self, rank: usize) -> Duration {
        let mut times = self.0.clone();
        *times.select_nth_unstable((self.0.len() * rank).div_ceil(100) - 1).1
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl FromIterator<Duration> for Samples {
    fn from_iter<I: IntoIterator<Item = Duration>>(times: I) -> Self {
        Self(times.into_iter().collect())
    }
}

/// Processor time of a process's live threads.
pub fn cpu_time(pid: u32) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let statistics =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    statistics.map(|line| Duration::from_nanos(line.split(' ').next().unwrap().parse().unwrap())).sum()
}

pub fn resident(pid: u32) -> Figure {
    memory(pid, "VmRSS:")
}

pub fn peak_resident(pid: u32) -> Figure {
    memory(pid, "VmHWM:")
}

fn memory(pid: u32, field: &str) -> Figure {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    let kibibytes: f64 = line.trim().trim_end_matches(" kB").parse().unwrap();
    Figure(kibibytes * 1024.0 / 1e6, "MB")
}
