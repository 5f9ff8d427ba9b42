//! Times as a person writes and reads them, in their own time zone.

use std::fmt::Write;

use time::macros::format_description;
use time::{Date, OffsetDateTime, PrimitiveDateTime, UtcOffset};

use super::machine;
use crate::engine::audit::Filter;
use crate::engine::time::{Timestamp, parse_duration};

/// Remembers the zone's offset, which changes only on a quarter of an hour.
#[derive(Default)]
pub struct Calendar(Option<(i64, UtcOffset)>);

fn offset_at(time: OffsetDateTime) -> UtcOffset {
    UtcOffset::local_offset_at(time).unwrap_or(UtcOffset::UTC)
}

impl Calendar {
    pub fn local(&mut self, ts: Timestamp) -> OffsetDateTime {
        let (quarter, utc) = (ts.millis() / 900_000, ts.utc());
        let known = self.0.filter(|(known, _)| *known == quarter);
        let (_, offset) = *self
            .0
            .insert(known.unwrap_or_else(|| (quarter, offset_at(utc))));
        utc.checked_to_offset(offset).unwrap_or(utc)
    }

    /// Such as `2030-01-31 14:05:09`.
    pub fn written(&mut self, ts: Timestamp) -> String {
        let (local, mut text) = (self.local(ts), String::with_capacity(19));
        let (hour, minute, second) = local.to_hms();
        // Writing to a string cannot fail.
        let _ = write!(text, "{} {hour:02}:{minute:02}:{second:02}", local.date());
        text
    }
}

fn instant(local: PrimitiveDateTime) -> Timestamp {
    let guess = local.assume_offset(offset_at(local.assume_utc()));
    Timestamp::from_millis(local.assume_offset(offset_at(guess)).unix_timestamp() * 1000)
}

fn parse_date(text: &str) -> Option<Date> {
    let today = Calendar::default().local(machine::moment().now).date();
    match text {
        "today" => Some(today),
        "yesterday" => today.previous_day(),
        _ => Date::parse(text, format_description!("[year]-[month]-[day]")).ok(),
    }
}

/// A day's first moment, and that of the next.
fn parse_day(text: &str) -> Result<(Timestamp, Timestamp), String> {
    let days = parse_date(text).and_then(|day| Some((day, day.next_day()?)));
    let (day, next) = days.ok_or("write `today`, `yesterday` or a date such as 2030-01-31")?;
    Ok((instant(day.midnight()), instant(next.midnight())))
}

fn parse_time(text: &str) -> Result<Timestamp, String> {
    let clock = format_description!("[year]-[month]-[day] [hour]:[minute][optional [:[second]]]");
    let local = PrimitiveDateTime::parse(&text.replacen('T', " ", 1), clock).ok();
    let local = local.or_else(|| parse_date(text).map(Date::midnight));
    let ago = || Some(machine::moment().now - parse_duration(text).ok()?);
    local.map(instant).or_else(ago).or_else(|| text.parse().ok()).ok_or_else(|| {
        "write how long ago, such as 2h or 7d, or `today`, `yesterday`, 2030-01-31, '2030-01-31 14:05' or an RFC 3339 time".into()
    })
}

#[derive(clap::Args, Clone, Copy)]
#[command(about = None, long_about = None)]
pub struct Period {
    /// From this time on: 2h, 7d, today, yesterday, 2030-01-31 or '2030-01-31 14:05'
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Before this time. A day stands for its start
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// On this day: today, yesterday or 2030-01-31
    #[arg(long, value_name = "DAY", value_parser = parse_day, conflicts_with_all = ["since", "until"])]
    on: Option<(Timestamp, Timestamp)>,
}

impl Period {
    pub fn filter(self) -> Filter {
        Filter {
            since: self.since.or(self.on.map(|(start, _)| start)),
            until: self.until.or(self.on.map(|(_, end)| end)),
            ..Default::default()
        }
    }
}
