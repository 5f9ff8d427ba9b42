//! What a search pattern could match, told without running it, in any dialect.

use crate::engine::classify::value;

/// Whether a pattern looks for secrets, or matches so much that it would show them.
pub fn seeks_secrets(pattern: &str) -> bool {
    const SIGNS: &str = "*secret* *passw* *api_key* *api-key* *apikey* *api.key* *api.?key* *_token* *access_key* *private_key* *_key *database_url* akia* sk-* sk_* ghp_* token key";
    let lower = value::unglobbed(pattern).to_lowercase();
    let alternatives = lower
        .split('|')
        .map(|alternative| alternative.trim_matches(['\\', '(', ')', '^', '$', '=']));
    alternatives.into_iter().any(|alternative| {
        value::listed(SIGNS, alternative)
            || alternative.chars().all(|c| ".*+".contains(c))
            || value::listed("[a-z] [a-z]* \\w \\s", alternative)
    })
}

/// Whether `pattern` could match one of the lower-case `lines`. It errs towards yes.
pub fn could_match(pattern: &str, lines: &[&str]) -> bool {
    needs(pattern).is_none_or(|alternatives| {
        alternatives.iter().any(|needed| {
            lines
                .iter()
                .any(|line| needed.split(GAP).all(|run| line.contains(run)))
        })
    })
}

/// Parts the runs of plain text in an alternative.
const GAP: char = '\0';

/// For each alternative, the runs of text that a match must hold.
fn needs(pattern: &str) -> Option<Vec<String>> {
    let pattern = value::unglobbed(pattern).to_lowercase();
    let pattern = pattern.replace("(?i)", "").replace("(?:", "(");
    if !value::is_exact(&pattern) || pattern.contains("(?") {
        return None;
    }
    let (mut alternatives, mut needed) = (Vec::new(), String::new());
    let (mut chars, mut after_group) = (pattern.chars().peekable(), false);
    while let Some(first) = chars.next() {
        // A backslash makes an operator in one dialect and plain text in the other.
        let escaped = first == '\\';
        let c = if escaped { chars.next()? } else { first };
        match c {
            '|' | '\n' => alternatives.push(std::mem::take(&mut needed)),
            '?' | '*' | '{' => {
                if after_group {
                    needed.clear();
                }
                needed.pop();
                needed.push(GAP);
                let counts = |next: &char| c == '{' && (next.is_ascii_digit() || *next == ',');
                while chars.next_if(counts).is_some() {}
            }
            '[' if !escaped => {
                chars.next_if_eq(&'^');
                chars.next_if_eq(&']');
                while let Some(inside) = Some(chars.next()?).filter(|&inside| inside != ']') {
                    if inside == '[' && chars.next_if_eq(&':').is_some() {
                        chars.find(|&end| end == ']')?;
                    } else if inside == '\\' && chars.peek() == Some(&']') {
                        return None;
                    }
                }
                needed.push(GAP);
            }
            // The characters after these spell a code or a name.
            'x' | 'u' | 'p' | 'o' | 'c' | 'k' | 'g' | '0'..='9' if escaped => return None,
            _ if !escaped && (c.is_alphanumeric() || " _-=:/@\"',;#<>!&%".contains(c)) => {
                needed.push(c)
            }
            _ => needed.push(GAP),
        }
        after_group = c == ')';
    }
    alternatives.push(needed);
    Some(alternatives)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &[&str] = &["stripe_live=abc123"];

    #[test]
    fn a_pattern_that_matches_is_never_missed() {
        let patterns = r"STRIPE ^[A-Z_]+= todo\|live x?abc (foo|bar)?live \(foo\)*abc \x61bc a[]b|]c z{0,2}abc \w+=\w (?!foo)abc [[:alpha:]]=a";
        for pattern in patterns.split(' ') {
            assert!(could_match(pattern, LINE), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_for_something_else_does_not_match() {
        for pattern in [
            "TODO|FIXME",
            r"^(pub )?fn \w+",
            r"live\(.*foo",
            "abc[0-9]+x",
        ] {
            assert!(!could_match(pattern, LINE), "{pattern}");
        }
    }
}
