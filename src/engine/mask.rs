//! Keeps secrets out of the text that goes into the log.

/// The log format's limit for a summary, in UTF-16 units.
const SUMMARY_UNITS: usize = 160;
const MASK: &str = "***";

/// `text` on one line, with secrets masked, cut to the length of a summary.
pub fn summary(text: &str) -> String {
    line(text, SUMMARY_UNITS)
}

/// `text` on one line, with secrets masked, cut to `units` UTF-16 units.
pub fn line(text: &str, units: usize) -> String {
    let mut line = String::new();
    let mut follows_secret_name = false;
    for word in text.split_whitespace() {
        if line.len() > 4 * units {
            break;
        }
        line.extend((!line.is_empty()).then_some(' '));
        line.push_str(&if follows_secret_name {
            MASK.into()
        } else {
            mask_word(word)
        });
        follows_secret_name = word.eq_ignore_ascii_case("bearer")
            || (word.starts_with("--") && !word.contains('=') && names_secret(word));
    }
    clip(&line, units)
}

/// At most `units` UTF-16 units of `text`, ending in `…` if it was cut.
pub fn clip(text: &str, units: usize) -> String {
    if text.encode_utf16().nth(units).is_none() {
        return text.into();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.len_utf16();
        used < units
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

fn mask_word(word: &str) -> String {
    if let Some((scheme, rest)) = word.split_once("://")
        && let Some((_, place)) = rest.rsplit_once('@')
    {
        return format!("{scheme}://{MASK}@{place}");
    }
    match word.split_once('=') {
        Some((name, _)) if names_secret(name) => format!("{name}={MASK}"),
        _ => word.into(),
    }
}

fn names_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["token", "secret", "passw", "key"]
        .iter()
        .any(|part| name.contains(part))
}
