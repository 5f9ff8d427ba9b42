//! Draws that pick supervised calls for a person. A secret key keeps an agent from foreseeing them.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::Host;
use super::judge::{Judged, Part};
use crate::engine::digest::Digest;
use crate::engine::policy::{Level, Policy};

/// A number in [0, 1) that the key and the subject fix. There is none without a key.
fn draw(host: &Host, policy: &Policy, subject: Digest) -> Option<f64> {
    let secret = (host.variable)(policy.audit.secret_variable.as_deref()?)?;
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes())
        .ok()?
        .chain_update(subject.as_str());
    let top = u64::from_be_bytes(*mac.finalize().into_bytes().first_chunk()?);
    Some((top >> 11) as f64 / (1u64 << 53) as f64)
}

/// Whether a `supervised-live` class waits for a person. With no key, it always does.
pub(super) fn asks_live(host: &Host, judged: &Judged, part: &Part) -> bool {
    let rate = part
        .ruling
        .rule
        .and_then(|rule| rule.live_rate)
        .unwrap_or(1.0);
    draw(host, judged.policy, judged.payload.hash()).is_none_or(|drawn| drawn < rate)
}

/// The rate at which the start with this hash was picked for review, if it was.
pub(super) fn sampled(host: &Host, policy: &Policy, part: &Part, start: Digest) -> Option<f64> {
    let supervised = matches!(part.ruling.level, Level::Supervised | Level::SupervisedLive);
    let rate = part
        .ruling
        .rule
        .and_then(|rule| rule.retro_rate)
        .unwrap_or(policy.audit.sample_rate);
    (supervised && draw(host, policy, start)? < rate).then_some(rate)
}
