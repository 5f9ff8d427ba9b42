//! A cursor over the text of a small language.

pub struct Scanner<'t>(pub &'t str);

impl<'t> Scanner<'t> {
    pub fn peek(&self) -> Option<char> {
        self.0.chars().next()
    }

    /// Passes over `text`, if that comes next.
    pub fn eat(&mut self, text: &str) -> bool {
        self.0
            .strip_prefix(text)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    pub fn run(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        let end = self.0.find(|c| !wanted(c)).unwrap_or(self.0.len());
        let (run, rest) = self.0.split_at(end);
        self.0 = rest;
        run
    }

    pub fn word(&mut self) -> &'t str {
        self.run(is_word)
    }

    pub fn line(&mut self) -> &'t str {
        self.run(|c| c != '\n')
    }

    /// The text up to `end`, which is passed over.
    pub fn until(&mut self, end: &str) -> Option<&'t str> {
        let (text, rest) = self.0.split_once(end)?;
        self.0 = rest;
        Some(text)
    }

    /// The text up to an `end` that no backslash escapes.
    pub fn quoted(&mut self, end: char) -> Option<&'t str> {
        self.delimited(end, |_| Some(()))
    }

    /// A POSIX pattern up to `end`, which does not count inside brackets.
    pub fn pattern(&mut self, end: char, escapes_in_sets: bool) -> Option<&'t str> {
        self.delimited(end, |set| {
            set.eat("^");
            set.eat("]");
            loop {
                match (set.next()?, set.peek()) {
                    (']', _) => return Some(()),
                    ('[', Some(kind @ (':' | '.' | '='))) => {
                        _ = set.next().and_then(|_| set.until(&format!("{kind}]")))?
                    }
                    ('\\', _) if escapes_in_sets => _ = set.next(),
                    _ => {}
                }
            }
        })
    }

    fn delimited(
        &mut self,
        end: char,
        in_set: impl Fn(&mut Self) -> Option<()>,
    ) -> Option<&'t str> {
        let start = self.0;
        loop {
            let length = start.len() - self.0.len();
            match self.next()? {
                c if c == end => return start.get(..length),
                '\\' => _ = self.next()?,
                '[' => in_set(self)?,
                _ => {}
            }
        }
    }
}

impl Iterator for Scanner<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        let mut chars = self.0.chars();
        let next = chars.next();
        self.0 = chars.as_str();
        next
    }
}

pub fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
