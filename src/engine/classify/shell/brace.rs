//! Brace expansion.

use crate::engine::classify::value::TOKEN;

/// A word that would expand to more than this many is unknown.
const MAX_WORDS: usize = 512;

/// The words that `word` expands to, unless they are too many. A long run of numbers is one [`TOKEN`].
pub fn braces(word: &str) -> Option<Vec<String>> {
    if word.len() > 4096 && word.contains('{') {
        return None;
    }
    let (mut done, mut ahead) = (Vec::new(), vec![word.to_owned()]);
    while let Some(word) = ahead.pop() {
        match word
            .match_indices('{')
            .find_map(|(open, _)| expand_at(&word, open))
        {
            Some(words) => ahead.extend(words.into_iter().rev()),
            None => done.push(word),
        }
        if done.len() + ahead.len() > MAX_WORDS {
            return None;
        }
    }
    Some(done)
}

fn expand_at(word: &str, open: usize) -> Option<Vec<String>> {
    let (before, rest) = (word.get(..open)?, word.get(open + 1..)?);
    let (mut depth, mut from, mut choices) = (0_usize, 0, Vec::new());
    for (at, c) in rest.char_indices() {
        match c {
            '{' => depth += 1,
            '}' if depth > 0 => depth -= 1,
            ',' if depth == 0 => {
                choices.push(rest.get(from..at)?.to_owned());
                from = at + 1;
            }
            '}' => {
                let last = rest.get(from..at)?;
                match sequence(last) {
                    _ if !choices.is_empty() => choices.push(last.to_owned()),
                    Some(items) => choices = items,
                    // Bash looks on for a comma and a later brace.
                    None => continue,
                }
                let after = rest.get(at + 1..)?;
                return Some(
                    choices
                        .iter()
                        .map(|choice| format!("{before}{choice}{after}"))
                        .collect(),
                );
            }
            _ => {}
        }
    }
    None
}

fn sequence(text: &str) -> Option<Vec<String>> {
    let mut bounds = text.split("..");
    let (first, last, step) = (bounds.next()?, bounds.next()?, bounds.next());
    let step = step
        .map_or(Ok(1), str::parse::<i32>)
        .ok()
        .filter(|_| bounds.next().is_none())?
        .unsigned_abs()
        .max(1) as usize;
    let run = |from: i64, to: i64| {
        (0..=(to - from).abs()).step_by(step).map(move |offset| {
            if from <= to {
                from + offset
            } else {
                from - offset
            }
        })
    };
    if let (Ok(from), Ok(to)) = (first.parse::<i32>(), last.parse::<i32>()) {
        let padded = [first, last]
            .iter()
            .any(|bound| bound.len() > 1 && bound.trim_start_matches('-').starts_with('0'));
        let plain = from.abs_diff(to) < 16 && !padded;
        return Some(if plain {
            run(from.into(), to.into())
                .map(|number| number.to_string())
                .collect()
        } else {
            vec![TOKEN.into()]
        });
    }
    match (first.as_bytes(), last.as_bytes()) {
        (&[from], &[to]) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => Some(
            run(from.into(), to.into())
                .filter_map(|code| u8::try_from(code).ok())
                .map(|code| char::from(code).into())
                .collect(),
        ),
        _ => None,
    }
}
