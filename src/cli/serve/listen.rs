//! Where the server listens.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::fs::FileTypeExt;
use std::path::{self, Path, PathBuf};
use std::str::FromStr;
use std::{fs, io};

use tokio::net::{TcpListener, TcpSocket, UnixListener, UnixStream};

use crate::cli::failure::Failure;
use crate::engine::controller::{Stream, is_loopback, tuned};

const BACKLOG: u32 = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some(path) = text.strip_prefix("unix:") {
            return path::absolute(path)
                .map(Self::Unix)
                .or(Err("name the socket's file"));
        }
        let port = text
            .strip_prefix("localhost:")
            .unwrap_or(text)
            .parse::<u16>();
        (port.map(|port| (Ipv4Addr::LOCALHOST, port).into()))
            .or_else(|_| text.parse())
            .map(Self::Tcp)
            .or(Err(
                "write a port, an IP address and a port such as `127.0.0.1:4682`, or `unix:PATH`",
            ))
    }
}

impl Address {
    /// Tokens and commands must not cross a network by accident, or in the clear.
    pub fn check(&self, is_meant: bool, has_tls: bool) -> Result<(), Failure> {
        let address = match self {
            Self::Tcp(address) if !is_loopback(address.ip()) => address,
            _ => return Ok(()),
        };
        let needs = match (is_meant, has_tls) {
            (true, true) => return Ok(()),
            (false, true) => "--allow-non-loopback",
            (true, false) => "TLS: --tls-cert and --tls-key, or --tls-proxy",
            (false, false) => {
                "--allow-non-loopback, and TLS: --tls-cert and --tls-key, or --tls-proxy"
            }
        };
        Err(Failure::usage(
            "serve-non-loopback",
            format!("other machines can reach {address}, so it needs {needs}"),
        ))
    }
}

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener, PathBuf),
}

impl Listener {
    pub async fn bind(address: &Address) -> Result<Self, Failure> {
        let (name, bound) = match address {
            Address::Tcp(address) => (address.to_string(), bind_tcp(*address)),
            Address::Unix(path) => (path.display().to_string(), bind_unix(path).await),
        };
        bound.map_err(|cause| {
            Failure::io(format!(
                "cannot listen on {name}: {cause}. Choose another address with --listen"
            ))
        })
    }

    pub fn url(&self, has_tls: bool) -> io::Result<String> {
        let scheme = if has_tls { "https" } else { "http" };
        Ok(match self {
            Self::Tcp(listener) => format!("{scheme}://{}", listener.local_addr()?),
            Self::Unix(_, path) => format!("unix:{}", path.display()),
        })
    }

    pub async fn accept(&self) -> io::Result<(Box<dyn Stream>, Option<IpAddr>)> {
        match self {
            Self::Tcp(listener) => {
                let (stream, peer) = listener.accept().await?;
                Ok((Box::new(tuned(stream)?), Some(peer.ip().to_canonical())))
            }
            Self::Unix(listener, _) => Ok((Box::new(listener.accept().await?.0), None)),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Self::Unix(_, path) = self {
            // One that stays behind is replaced by the next server.
            let _ = fs::remove_file(path);
        }
    }
}

fn bind_tcp(address: SocketAddr) -> io::Result<Listener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG).map(Listener::Tcp)
}

/// Replaces the socket of a server that was killed, and nothing else.
async fn bind_unix(path: &Path) -> io::Result<Listener> {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket());
    let is_dead = |cause: io::Error| cause.kind() == io::ErrorKind::ConnectionRefused;
    if is_socket && UnixStream::connect(path).await.is_err_and(is_dead) {
        fs::remove_file(path)?;
    }
    Ok(Listener::Unix(UnixListener::bind(path)?, path.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_open_without_the_flag_and_tls() {
        let check = |text: &str, is_meant, has_tls| {
            text.parse::<Address>()
                .unwrap()
                .check(is_meant, has_tls)
                .is_ok()
        };
        for near in [
            "4682",
            "localhost:1",
            "127.0.0.2:1",
            "[::1]:1",
            "unix:a.sock",
        ] {
            assert!(check(near, false, false), "{near}");
        }
        for far in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "[::ffff:192.0.2.1]:1"] {
            let lacking = [(false, false), (true, false), (false, true)];
            assert!(
                lacking.iter().all(|(flag, tls)| !check(far, *flag, *tls)),
                "{far}"
            );
            assert!(check(far, true, true), "{far}");
        }
    }
}
