//! Runs on a thread of their own, so that a limit is heeded even while a handler does not return.

use super::{Cutoff, Run, Settings, Simulator};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, thread};

const POLL: Duration = Duration::from_millis(20);
/// How long work has to notice a limit by itself, and so to say how far it got.
const GRACE: Duration = Duration::from_secs(1);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;
const RUNS_AHEAD: usize = 64;

impl Settings {
    /// The next thing that some work sends, or `None` once it has ended. The error is a limit that
    /// the work has not heeded.
    pub(crate) fn wait_for<T>(&self, work: &Receiver<T>) -> Result<Option<T>, Cutoff> {
        let mut reached_at = None;
        loop {
            let limit = match work.recv_timeout(POLL) {
                Ok(next) => return Ok(Some(next)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                _ if self.interrupt.load(Relaxed) => &Cutoff::Interrupted,
                _ if self.deadline.is_some_and(|it| Instant::now() >= it) => &Cutoff::Time,
                _ => continue,
            };
            if reached_at.get_or_insert_with(Instant::now).elapsed() >= GRACE {
                return Err(Cutoff::Unheeded(limit));
            }
        }
    }
}

impl Simulator {
    /// Gives `take` the runs from `seed` up, until one is cut off or there have been `most_runs`
    /// or `most_events`. A thread cannot be stopped, so one that heeds no limit is left behind.
    pub(super) fn each_run(
        &self,
        seed: u64,
        most_runs: u64,
        most_events: u64,
        mut take: impl FnMut(Run),
    ) {
        let (cast, (sender, runs)) = (Arc::clone(&self.cast), mpsc::sync_channel(RUNS_AHEAD));
        let play = move || {
            let mut events = 0;
            for index in 0..most_runs {
                let run = cast.run(seed.wrapping_add(index));
                events += run.events;
                let is_last = run.cutoff.is_some() || events >= most_events;
                if sender.send(run).is_err() || is_last {
                    break;
                }
            }
        };
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(play);
        let worker = worker.expect("the system can start one more thread");
        for index in 0.. {
            match self.cast.settings().wait_for(&runs) {
                Ok(Some(run)) => take(run),
                Ok(None) => break,
                Err(cutoff) => {
                    let undecided = self.cast.unplayed(seed.wrapping_add(index));
                    return take(Run { cutoff: Some(cutoff), ..undecided });
                }
            }
        }
        worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
    }
}
