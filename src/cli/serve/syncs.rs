//! Lets calls that are decided close together share one sync of the log.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use tokio::sync::Mutex;

use crate::engine::verdict::Denial;

#[derive(Default)]
pub struct Syncs {
    begun: AtomicU64,
    /// The number of the last sync that ended, and the first failure.
    ended: Mutex<(u64, Option<Denial>)>,
    has_failed: AtomicBool,
}

impl Syncs {
    /// A sync that follows a failed one vouches for nothing, so from then on each call makes its own.
    pub fn can_be_shared(&self) -> bool {
        !self.has_failed.load(Ordering::SeqCst)
    }

    /// Returns once a sync that began after this call has ended, and runs `sync` if no other did.
    pub async fn cover(
        &self,
        sync: impl Future<Output = Result<(), Denial>>,
    ) -> Result<(), Denial> {
        let too_early = self.begun.load(Ordering::SeqCst);
        let (last, failure) = &mut *self.ended.lock().await;
        if failure.is_none() && *last <= too_early {
            let number = self.begun.fetch_add(1, Ordering::SeqCst) + 1;
            (*failure, *last) = (sync.await.err(), number);
            self.has_failed.store(failure.is_some(), Ordering::SeqCst);
        }
        failure.clone().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use tokio::task::yield_now;

    use super::*;
    use crate::engine::verdict::Code;

    #[tokio::test]
    async fn those_who_come_during_a_sync_share_the_next() {
        let (syncs, count) = (Syncs::default(), AtomicU64::new(0));
        let call = || async {
            let sync = async {
                yield_now().await;
                count.fetch_add(1, Ordering::SeqCst);
                Ok(())
            };
            syncs
                .cover(sync)
                .await
                .map(|()| count.load(Ordering::SeqCst))
        };
        assert_eq!(tokio::join!(call(), call(), call()), (Ok(1), Ok(2), Ok(2)));
    }

    #[tokio::test]
    async fn a_failure_is_not_hidden_by_a_later_success() {
        let (syncs, failure) = (
            Syncs::default(),
            Err(Denial::new(Code::AppendFailed, "disk")),
        );
        assert_eq!(syncs.cover(async { failure.clone() }).await, failure);
        assert_eq!(syncs.cover(async { Ok(()) }).await, failure);
        assert!(!syncs.can_be_shared());
    }
}
