//! Where a controller listens.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;

use url::{Host, Position, Url};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// HTTPS, or plain HTTP on loopback.
    Web(Url),
    /// A Unix socket with `/decision` behind it.
    Socket(PathBuf),
}

/// None of these repeats the address, which may hold a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadEndpoint {
    #[error("it is not a URL ({0})")]
    Malformed(#[from] url::ParseError),
    #[error("it must start with `https://`, `http://` or `unix:`")]
    Scheme,
    #[error("plain HTTP is for loopback only, so use `https://`")]
    Plain,
    #[error("it holds a user name or a password, which belongs in `--controller-token-file`")]
    Login,
}

impl FromStr for Endpoint {
    type Err = BadEndpoint;

    fn from_str(text: &str) -> Result<Self, BadEndpoint> {
        if let Some(path) = text.strip_prefix("unix:") {
            return Ok(Self::Socket(path.into()));
        }
        let url = Url::parse(text)?;
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => is_loopback(address.into()),
            None => false,
        };
        match url.scheme() {
            _ if !url.username().is_empty() || url.password().is_some() => Err(BadEndpoint::Login),
            "http" if !is_loopback => Err(BadEndpoint::Plain),
            "http" | "https" => Ok(Self::Web(url)),
            _ => Err(BadEndpoint::Scheme),
        }
    }
}

pub fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

impl Endpoint {
    /// The `Host` header and the request's target.
    pub(super) fn authority_and_target(&self) -> (&str, &str) {
        match self {
            Self::Web(url) => (
                &url[Position::BeforeHost..Position::AfterPort],
                &url[Position::BeforePath..Position::AfterQuery],
            ),
            Self::Socket(_) => ("localhost", "/decision"),
        }
    }
}

/// Leaves out the query, where a key may stand.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Web(url) => f.write_str(&url[..Position::AfterPath]),
            Self::Socket(path) => write!(f, "unix:{}", path.display()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_checked_and_shown_without_secrets() {
        for (text, expected) in [
            (
                "https://gate.example/d?key=s#f",
                Ok("https://gate.example/d"),
            ),
            ("http://LOCALHOST:1/d", Ok("http://localhost:1/d")),
            ("http://127.8.0.1/d", Ok("http://127.8.0.1/d")),
            ("http://[::1]:1/d", Ok("http://[::1]:1/d")),
            ("unix:/run/a.sock", Ok("unix:/run/a.sock")),
            ("http://gate.example/d", Err(BadEndpoint::Plain)),
            ("http://192.0.2.1/d", Err(BadEndpoint::Plain)),
            ("http://0.0.0.0/d", Err(BadEndpoint::Plain)),
            ("http://localhost.example/d", Err(BadEndpoint::Plain)),
            ("http://127.0.0.1.example/d", Err(BadEndpoint::Plain)),
            ("http://localhost@gate.example/d", Err(BadEndpoint::Login)),
            ("https://:secret@gate.example/d", Err(BadEndpoint::Login)),
            ("gate.example:4682", Err(BadEndpoint::Scheme)),
        ] {
            let shown = text
                .parse::<Endpoint>()
                .map(|endpoint| endpoint.to_string());
            assert_eq!(shown, expected.map(String::from), "{text}");
        }
    }
}
