//! One pass over JSON that is probably canonical already, which spares nearly every record from
//! being parsed and written again before it is hashed.

use super::MAX_DEPTH;

/// Steps over compact JSON. A method gives `None` for text that is certainly not canonical.
pub struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    certain: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            bytes: text.as_bytes(),
            at: 0,
            certain: true,
        }
    }

    /// True only for canonical text. Unusual canonical text, such as a fraction, gives false.
    pub fn is_canonical(text: &'a str) -> bool {
        let mut scanner = Self::new(text);
        scanner.value(0).is_some() && scanner.is_certain()
    }

    /// Whether all of the text has been passed, and was canonical beyond doubt.
    pub fn is_certain(&self) -> bool {
        self.certain && self.at == self.bytes.len()
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn peek(&self) -> Option<u8> {
        self.bytes.get(self.at).copied()
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    #[inline]
    pub fn value(&mut self, depth: usize) -> Option<()> {
        match self.peek()? {
            b'"' => self.string().map(drop),
            _ => self.other_value(depth),
        }
    }

    fn other_value(&mut self, depth: usize) -> Option<()> {
        match self.peek()? {
            b'{' | b'[' if depth >= MAX_DEPTH => None,
            b'{' => self.object(|scanner, _| scanner.value(depth + 1)),
            b'[' => self.list(b'[', b']', |scanner| scanner.value(depth + 1)),
            b'-' | b'0'..=b'9' => {
                self.number();
                Some(())
            }
            _ => {
                let words = ["null", "true", "false"];
                let word = words
                    .iter()
                    .find(|word| self.rest().starts_with(word.as_bytes()))?;
                self.at += word.len();
                Some(())
            }
        }
    }

    /// Steps over an object. `member` is given each key, and steps over its value.
    #[inline]
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &'a [u8]) -> Option<()>,
    ) -> Option<()> {
        let mut previous = None;
        self.list(b'{', b'}', |scanner| {
            let start = scanner.at + 1;
            let escaped = scanner.string()?;
            let key = scanner.bytes.get(start..scanner.at - 1)?;
            // Bytes sort as UTF-16 does only while there is nothing to decode.
            scanner.certain &= !escaped
                && key.is_ascii()
                && previous.is_none_or(|last: &[u8]| last.iter().lt(key));
            previous = Some(key);
            scanner.take(b':')?;
            member(scanner, key)
        })
    }

    #[inline]
    fn list(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.take(open)?;
        if self.take(close).is_some() {
            return Some(());
        }
        loop {
            item(self)?;
            if self.take(b',').is_none() {
                return self.take(close);
            }
        }
    }

    fn number(&mut self) {
        let rest = self.rest();
        let length = rest
            .iter()
            .take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))
            .count();
        self.at += length;
        self.certain &= match rest.get(..length) {
            Some([b'0']) => true,
            Some([b'1'..=b'9', digits @ ..]) => {
                length <= 15 && digits.iter().all(u8::is_ascii_digit)
            }
            _ => false,
        };
    }

    /// Steps over a string, and says whether it had an escape.
    #[inline]
    fn string(&mut self) -> Option<bool> {
        self.take(b'"')?;
        let mut escaped = false;
        loop {
            self.at += plain_length(self.rest());
            match self.rest() {
                [b'"', ..] => {
                    self.at += 1;
                    return Some(escaped);
                }
                [b'\\', kind, ..] => {
                    self.certain &= b"\"\\bfnrt".contains(kind);
                    self.at += 2;
                    escaped = true;
                }
                _ => return None,
            }
        }
    }
}

/// How many bytes come before the first quote, backslash or control, looking at eight at a time.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word;
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let stops =
            below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5C), 1);
        let stops = stops & (ONES << 7);
        if stops != 0 {
            return index * 8 + stops.trailing_zeros() as usize / 8;
        }
    }
    let plain = tail
        .iter()
        .take_while(|byte| !matches!(byte, ..0x20 | b'"' | b'\\'));
    words.len() * 8 + plain.count()
}
