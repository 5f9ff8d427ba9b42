//! Instants and durations, as the log and the policy write them.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use time::macros::format_description;

pub const MINUTE: Duration = Duration::from_mins(1);
pub const HOUR: Duration = Duration::from_hours(1);
pub const DAY: Duration = Duration::from_hours(24);

/// Milliseconds since 1970, within the years that RFC 3339 can write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(0, 253_402_300_799_999))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    /// The time from `earlier` to this, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.0 - earlier.0).try_into().unwrap_or(0))
    }

    pub fn utc(self) -> OffsetDateTime {
        OffsetDateTime::UNIX_EPOCH + time::Duration::milliseconds(self.0)
    }
}

/// Whole milliseconds, saturating where no timestamp could tell the difference.
pub fn millis(duration: Duration) -> i64 {
    duration.as_millis().min(1 << 52) as i64
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.0 + millis(duration))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.0 - millis(duration))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(0)
            + time
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default()
    }
}

impl FromStr for Timestamp {
    type Err = time::error::Parse;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = OffsetDateTime::parse(text, &Rfc3339)?;
        Ok(Self::from_millis(
            time.unix_timestamp() * 1000 + i64::from(time.millisecond()),
        ))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let form = format_description!(
            "[year]-[month]-[day]T[hour]:[minute]:[second].[subsecond digits:3]Z"
        );
        f.pad(&self.utc().format(form).map_err(|_| fmt::Error)?)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?
                .parse()
                .map_err(de::Error::custom)
        } else {
            i64::deserialize(deserializer).map(Self::from_millis)
        }
    }
}

const UNITS: [(&str, u64); 6] = [
    ("w", 604_800_000),
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1000),
    ("ms", 1),
];

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a duration: write a whole number and one of ms, s, m, h, d or w, such as `30m`"
)]
pub struct NotADuration(String);

/// Reads a duration such as `30m`. Zero needs no unit.
pub fn parse_duration(text: &str) -> Result<Duration, NotADuration> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, unit) = text.split_at(digits);
    let scale = UNITS.iter().find(|(name, _)| *name == unit || text == "0");
    let total = scale.zip(number.parse::<u64>().ok());
    let total = total.map(|((_, scale), number)| number.saturating_mul(*scale));
    total
        .map(Duration::from_millis)
        .ok_or_else(|| NotADuration(text.into()))
}

/// Writes a duration exactly, in the largest unit that divides it.
pub fn exact(duration: Duration) -> String {
    let total = millis(duration).unsigned_abs();
    let fits = UNITS
        .iter()
        .find(|(_, scale)| total >= *scale && total.is_multiple_of(*scale));
    fits.map_or("0s".into(), |(unit, scale)| {
        format!("{}{unit}", total / scale)
    })
}

/// Writes a duration for a person, in at most two units, such as `4m 12s`.
pub fn rough(duration: Duration) -> String {
    match duration.as_secs() {
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m {:02}s", s / 60, s % 60),
        s @ ..86_400 => format!("{}h {:02}m", s / 3600, s / 60 % 60),
        s => format!("{}d {}h", s / 86_400, s / 3600 % 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_are_written_in_one_form() {
        let parsed: Timestamp = "2030-01-01T01:00:00.5+01:00".parse().unwrap();
        assert_eq!(parsed.to_string(), "2030-01-01T00:00:00.500Z");
        assert_eq!(
            (parsed + Duration::MAX).to_string(),
            "9999-12-31T23:59:59.999Z"
        );
    }

    #[test]
    fn durations_round_trip() {
        for text in ["1ms", "90s", "30m", "25h", "5200w", "0s"] {
            assert_eq!(exact(parse_duration(text).unwrap()), text);
        }
        for text in ["", "5", "m", "1.5h", "-1s", "1 s", "1h30m"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
