//! Takes calls through the gate. A call that waits for a person holds no thread and no lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, watch};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::door::Visit;
use super::refusal::Refusal;
use super::syncs::Syncs;
use crate::cli::waiting::{announce, follow_log};
use crate::engine::controller::{Holder, Tokens};
use crate::engine::gate::{Attempt, Gate, Step, Syncing, View};
use crate::engine::log::Follower;
use crate::engine::state::Question;
use crate::engine::verdict::{Code, Denial, Verdict};

/// The log takes one writer at a time. The others classify meanwhile.
const WORKERS: usize = 4;
/// How long a call that will not wait for a person still has to be decided.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);
/// A step that is under way at the deadline may have spent a grant, so it is given time to end.
const OVERTIME: Duration = Duration::from_millis(500);
/// For file systems that send no events, and for questions that expire with no record.
const POLL: Duration = Duration::from_secs(1);
/// A look at the log costs more the more calls wait, so a busy log is looked at less often.
const REST_PER_WAITER: Duration = Duration::from_micros(100);
const LEAST_REST: Duration = Duration::from_millis(10);

pub struct Desk {
    pub gate: Gate,
    workers: Arc<Semaphore>,
    seats: Semaphore,
    syncs: Syncs,
    /// The latest look, while any call waits. There is none when the log or the tokens cannot be read.
    looks: watch::Sender<Option<Arc<Look>>>,
    bell: Arc<Notify>,
    closing: watch::Sender<bool>,
}

/// What decides whether the calls that wait go on waiting.
struct Look {
    view: View,
    tokens: Tokens,
}

impl Look {
    fn take(gate: &Gate) -> Option<Arc<Self>> {
        let view = gate.view().ok()?;
        let tokens = Tokens::load(&gate.store.tokens_path()).ok()?;
        Some(Arc::new(Self { view, tokens }))
    }

    fn keeps_waiting(&self, attempt: &Attempt, issued: Option<&Holder>) -> bool {
        self.view.keeps_waiting(attempt).is_some()
            && issued.is_none_or(|holder| self.tokens.0.contains(holder))
    }
}

/// Keeps a step that is under way from starting the call, once nobody would hear of it.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Desk {
    /// `seats` calls can wait at once.
    pub fn open(gate: Gate, seats: usize) -> Arc<Self> {
        let desk = Arc::new(Self {
            gate,
            workers: Arc::new(Semaphore::new(WORKERS)),
            seats: Semaphore::new(seats),
            syncs: Syncs::default(),
            looks: watch::Sender::new(None),
            bell: Arc::default(),
            closing: watch::Sender::new(false),
        });
        tokio::spawn(desk.clone().watch());
        desk
    }

    /// Ends every wait. The questions stay open for the next server.
    pub fn close(&self) {
        self.closing.send_replace(true);
    }

    pub async fn closed(&self) {
        drop(self.closing.subscribe().wait_for(|closing| *closing).await);
    }

    /// Runs `work` on a thread, in its turn.
    pub async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Gate) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (turn, desk) = (self.workers.clone().acquire_owned().await, self.clone());
        let done = spawn_blocking(move || {
            let _turn = turn;
            work(&desk.gate)
        });
        done.await.map_err(|_| Refusal::failed())
    }

    /// Dropping this future neither spends a grant nor withdraws the question.
    pub async fn verdict(
        self: &Arc<Self>,
        attempt: Attempt,
        visit: &Visit,
    ) -> Result<Verdict, Refusal> {
        let _cancel = CancelOnDrop(attempt.cancelled.clone());
        tokio::select! {
            biased;
            verdict = self.decide(attempt, visit) => verdict,
            () = self.closed() => Ok(Verdict::Deny(Denial::new(
                Code::Interrupted,
                "the server is stopping. Retry exactly the same call once it is back",
            ))),
        }
    }

    async fn decide(
        self: &Arc<Self>,
        mut attempt: Attempt,
        visit: &Visit,
    ) -> Result<Verdict, Refusal> {
        if self.syncs.can_be_shared() {
            attempt.syncing = Syncing::Deferred;
        }
        let arrived = visit.arrived;
        let deadline = arrived + attempt.caller.patience.wait();
        let first = self.work(move |gate| {
            charge_queueing(&mut attempt, arrived.elapsed())?;
            Ok::<_, Refusal>(step(gate, attempt))
        });
        let busy = |_| Refusal::saturated("the server was too busy to decide in time");
        let last_moment = (deadline + OVERTIME).max(Instant::now() + LEAST_PATIENCE);
        let mut attempt = match timeout_at(last_moment, first).await.map_err(busy)??? {
            (attempt, Step::Done(verdict)) => {
                let durable = self.once_durable(verdict, attempt.syncing);
                return timeout_at(last_moment, durable).await.map_err(busy);
            }
            (attempt, Step::Wait(_)) => attempt,
        };
        attempt.syncing = Syncing::InStep;
        let _seat = self.seats.try_acquire().map_err(|_| {
            Refusal::saturated(
                "the question is open, but too many calls are waiting for this one to wait too",
            )
        })?;
        let mut looks = self.looks.subscribe();
        // The answer may have come before this call began to watch.
        self.bell.notify_one();
        loop {
            tokio::select! {
                () = sleep_until(deadline) => return Ok(Verdict::Deny(attempt.timed_out())),
                _ = looks.changed() => {}
            }
            let look = looks.borrow_and_update().clone();
            if look.is_some_and(|look| look.keeps_waiting(&attempt, visit.issued.as_ref())) {
                continue;
            }
            let issued = visit.issued.clone();
            let next = self.work(move |gate| {
                issued.map_or(Ok(()), |holder| readmit(gate, &holder, &attempt))?;
                Ok::<_, Refusal>(step(gate, attempt))
            });
            attempt = match timeout_at(last_moment, next).await.map_err(busy)??? {
                (_, Step::Done(verdict)) => return Ok(verdict),
                (attempt, Step::Wait(_)) => attempt,
            };
        }
    }

    async fn once_durable(self: &Arc<Self>, verdict: Verdict, syncing: Syncing) -> Verdict {
        if syncing != Syncing::Owed {
            return verdict;
        }
        // In a task of its own, so that a client that leaves cannot lose the outcome for the others.
        let desk = self.clone();
        let covered = tokio::spawn(async move {
            let sync = async {
                desk.work(Gate::sync)
                    .await
                    .unwrap_or_else(|_| Err(unsynced()))
            };
            desk.syncs.cover(sync).await
        });
        let covered = covered.await.unwrap_or_else(|_| Err(unsynced()));
        covered.map_or_else(Verdict::Deny, |()| verdict)
    }

    /// Reads the log once for all the calls that wait, each time that it changes.
    async fn watch(self: Arc<Self>) {
        let mut follower = None;
        loop {
            timeout(POLL, self.bell.notified()).await.unwrap_or(());
            let waiters = self.looks.receiver_count() as u32;
            if waiters == 0 {
                follower = None;
                continue;
            }
            follower = follower.or_else(|| self.follow());
            let look = self.work(Look::take).await;
            self.looks.send_replace(look.ok().flatten());
            sleep(LEAST_REST.max(REST_PER_WAITER * waiters)).await;
        }
    }

    fn follow(&self) -> Option<Follower> {
        let bell = self.bell.clone();
        follow_log(&self.gate, move || bell.notify_one())
    }
}

fn unsynced() -> Denial {
    std::io::Error::other("the log could not be synced").into()
}

/// Ends the wait of a token that has been revoked, and takes its question out of the console.
fn readmit(gate: &Gate, holder: &Holder, attempt: &Attempt) -> Result<(), Refusal> {
    let tokens = Tokens::load(&gate.store.tokens_path()).map_err(|_| Refusal::unauthorized())?;
    if tokens.0.contains(holder) {
        return Ok(());
    }
    if let Some(id) = attempt.question() {
        // One that is granted already cannot be withdrawn, and lapses unspent.
        let note = Some("its token was revoked");
        let _ = gate.withdraw_own(&attempt.caller.actor, id, "cancelled", note);
    }
    Err(Refusal::unauthorized())
}

fn step(gate: &Gate, mut attempt: Attempt) -> (Attempt, Step) {
    let was_asking = attempt.question().map(String::from);
    let step = gate.step(&mut attempt);
    if let Step::Wait(wait) = &step
        && was_asking.as_ref() != Some(&wait.id)
    {
        announce(gate, wait);
    }
    (attempt, step)
}

/// The harness's clock has run since the call arrived, so its question must end that much sooner.
fn charge_queueing(attempt: &mut Attempt, queued: Duration) -> Result<(), Refusal> {
    let Some(cap) = &mut attempt.caller.patience.cap else {
        return Ok(());
    };
    let left = cap
        .duration
        .saturating_sub(Duration::from_secs(queued.as_secs()));
    if cap.duration > Question::CAP_MARGIN && left <= Question::CAP_MARGIN {
        return Err(Refusal::saturated(
            "the call was queued for too much of the harness's time",
        ));
    }
    cap.duration = left;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::call::ToolCall;
    use crate::engine::gate::Caller;
    use crate::engine::harness::Harness;

    #[test]
    fn time_in_the_queue_comes_off_the_cap() {
        for (cap, queued, left) in [
            (600, 0, Some(600)),
            (600, 7, Some(593)),
            (70, 10, None),
            (30, 10, Some(20)),
        ] {
            let patience = Harness::ClaudeCode.patience(None, Some(Duration::from_secs(cap)));
            let caller = Caller::new("agent:a".parse().unwrap(), "a test", patience);
            let mut attempt = Attempt::new(ToolCall::shell("ls", "/"), caller);
            let charged = charge_queueing(&mut attempt, Duration::from_secs(queued));
            let cap = charged.ok().and(attempt.caller.patience.cap);
            assert_eq!(cap.map(|cap| cap.duration.as_secs()), left);
        }
    }
}
