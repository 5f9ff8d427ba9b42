//! SHA-256 digests, in the lower-case hex that the log uses.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest as _, Sha256};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 64]);

#[derive(Debug, thiserror::Error)]
#[error("a digest is 64 lower-case hex digits")]
pub struct NotADigest;

fn is_digit(byte: u8) -> bool {
    byte.is_ascii_digit() | (b'a'..=b'f').contains(&byte)
}

impl Digest {
    pub const SHORT: usize = 8;

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::of_parts(&[bytes.as_ref()])
    }

    /// The digest of `parts`, joined.
    pub fn of_parts(parts: &[&[u8]]) -> Self {
        let mut hasher = Sha256::new();
        parts.iter().for_each(|part| hasher.update(part));
        let mut text = [b'0'; 64];
        // Fails only for a buffer of the wrong size.
        let _ = hex::encode_to_slice(hasher.finalize(), &mut text);
        Self(text)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    /// The first eight digits, which name a call or a payload to a person.
    pub fn short(&self) -> &str {
        self.prefix(Self::SHORT)
    }

    /// Whether `text` has the form of a digest's start, of at least the short length.
    pub fn is_prefix(text: &str) -> bool {
        (Self::SHORT..=64).contains(&text.len()) && text.bytes().all(is_digit)
    }

    pub fn prefix(&self, digits: usize) -> &str {
        self.as_str().get(..digits).unwrap_or(self.as_str())
    }
}

impl FromStr for Digest {
    type Err = NotADigest;

    fn from_str(text: &str) -> Result<Self, NotADigest> {
        let text: [u8; 64] = text.as_bytes().try_into().map_err(|_| NotADigest)?;
        // No early exit, so that the check is vectorised.
        let is_hex = |all, byte: &u8| all & is_digit(*byte);
        text.iter()
            .fold(true, is_hex)
            .then_some(Self(text))
            .ok_or(NotADigest)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Hex;
        impl de::Visitor<'_> for Hex {
            type Value = Digest;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a digest")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Digest, E> {
                text.parse().map_err(E::custom)
            }
        }
        deserializer.deserialize_str(Hex)
    }
}
