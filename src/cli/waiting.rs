//! Takes a call through the gate in a process of its own, sleeping while a person decides.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

use super::output::note;
use super::relay::heeded;
use crate::engine::gate::{Attempt, Gate, Step, Wait};
use crate::engine::log::Follower;
use crate::engine::verdict::Verdict;

const STOP_SIGNALS: [i32; 4] = [SIGTERM, SIGINT, SIGHUP, SIGQUIT];
/// A wait this short is over before a watcher would pay for itself.
const WORTH_WATCHING: Duration = Duration::from_millis(20);

/// A flag that the stop signals set, in place of ending the process.
pub fn cancel_on_signals() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::<AtomicBool>::default();
    heeded(STOP_SIGNALS)
        .try_for_each(|signal| signal_hook::flag::register(signal, flag.clone()).map(drop))?;
    Ok(flag)
}

/// A caller that died without a signal to us has closed our stdout.
pub fn stdout_is_closed() -> bool {
    let stdout = io::stdout();
    let mut polled = [PollFd::new(&stdout, PollFlags::OUT)];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled
            .iter()
            .any(|fd| fd.revents().intersects(PollFlags::ERR | PollFlags::HUP))
}

pub struct Waiter<'a> {
    /// When the caller began to wait for us.
    pub started: Instant,
    /// How often to look at the log when no file event comes.
    pub interval: Duration,
    /// Whether nobody is left to hear the verdict.
    pub is_deserted: &'a dyn Fn() -> bool,
}

enum Ended {
    Decided(Verdict),
    Cancelled,
    TimedOut,
}

impl Waiter<'_> {
    pub fn verdict(&self, gate: &Gate, mut attempt: Attempt) -> Verdict {
        match panic::catch_unwind(AssertUnwindSafe(|| self.wait(gate, &mut attempt))) {
            Ok(Ended::Decided(verdict)) => verdict,
            Ok(Ended::Cancelled) => Verdict::Deny(gate.interrupt(attempt)),
            Ok(Ended::TimedOut) => Verdict::Deny(attempt.timed_out()),
            Err(cause) => {
                // Nobody is left to hear the answer, so the question is withdrawn.
                gate.interrupt(attempt);
                panic::resume_unwind(cause)
            }
        }
    }

    fn wait(&self, gate: &Gate, attempt: &mut Attempt) -> Ended {
        let patience = attempt.caller.patience.wait();
        let (mut alarm, mut announced) = (None::<Alarm>, None);
        let mut _silenced = None;
        loop {
            let silence = || _silenced = alarm.take().map(|alarm| alarm.silenced(gate));
            let wait = match gate.step_then(attempt, silence) {
                Step::Done(verdict) => return Ended::Decided(verdict),
                Step::Wait(wait) => wait,
            };
            if announced.replace(wait.id.clone()).as_ref() != Some(&wait.id) {
                announce(gate, &wait);
            }
            let left = patience.saturating_sub(self.started.elapsed());
            let nap = left.min(self.interval).min(
                wait.expires_in
                    .map_or(left, |left| left + Duration::from_millis(1)),
            );
            match &alarm {
                _ if attempt.is_cancelled() => return Ended::Cancelled,
                _ if left.is_zero() => return Ended::TimedOut,
                // The next step sees whatever happened before the alarm was set.
                None if left > WORTH_WATCHING => alarm = Some(Alarm::set(gate)),
                None => thread::sleep(nap),
                Some(alarm) => alarm.sleep(nap),
            }
            attempt
                .cancelled
                .fetch_or((self.is_deserted)(), Ordering::Relaxed);
        }
    }
}

pub fn announce(gate: &Gate, Wait { id, adopted, .. }: &Wait) {
    let (how, root) = (
        if *adopted {
            "is still waiting"
        } else {
            "is waiting"
        },
        gate.store.location.root.display(),
    );
    if gate.store.is_attended() {
        note(format_args!(
            "question {id} {how} in the console, for {root}"
        ));
    } else {
        note(format_args!(
            "question {id} {how} in {root}, and no console is watching. Open one with `approval`, or run `approval grant {id}` there"
        ));
    }
}

/// Calls `wake` when the log is written. Gives none where there are no file events, so callers poll too.
pub fn follow_log(gate: &Gate, wake: impl Fn() + Send + 'static) -> Option<Follower> {
    let mut follower = Follower::new(wake).ok()?;
    follower.watch(&gate.store.location.log).ok()?;
    Some(follower)
}

/// Ends a sleep when the log is written or a stop signal comes. Without either, the sleep polls.
struct Alarm {
    rung: Receiver<()>,
    _bell: mpsc::SyncSender<()>,
    follower: Option<Follower>,
    signals: Option<Handle>,
}

impl Alarm {
    fn set(gate: &Gate) -> Self {
        let (bell, rung) = mpsc::sync_channel(1);
        let ringer = |bell: mpsc::SyncSender<()>| move || bell.try_send(()).unwrap_or(());
        let follower = follow_log(gate, ringer(bell.clone()));
        let ring = ringer(bell.clone());
        let signals = Signals::new(heeded(STOP_SIGNALS)).and_then(|mut signals| {
            let handle = signals.handle();
            thread::Builder::new()
                .spawn(move || signals.forever().for_each(|_| ring()))
                .map(|_| handle)
        });
        Self {
            rung,
            _bell: bell,
            follower,
            signals: signals.ok(),
        }
    }

    /// The same alarm, which is now quick to drop.
    fn silenced(mut self, gate: &Gate) -> Self {
        if let Some(follower) = &mut self.follower {
            follower.unwatch(&gate.store.location.log);
        }
        self
    }

    fn sleep(&self, longest: Duration) {
        self.rung.recv_timeout(longest).unwrap_or(());
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.signals.iter().for_each(Handle::close);
    }
}
