//! A controller that answers with whatever bytes a test gives it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::Value;

pub struct Mock {
    pub url: String,
    requests: Receiver<Asked>,
}

/// A request that has arrived whole.
pub struct Asked {
    /// In lower case.
    pub head: String,
    pub body: Value,
    pub stream: TcpStream,
}

impl Mock {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/decide", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            listener
                .incoming()
                .try_for_each(|stream| sender.send(Asked::read(stream.unwrap())).ok())
        });
        Self { url, requests }
    }

    #[track_caller]
    pub fn next(&self) -> Asked {
        self.requests.recv_timeout(Duration::from_secs(30)).unwrap()
    }

    pub fn was_not_asked(&self) -> bool {
        self.requests.try_recv().is_err()
    }
}

impl Asked {
    fn read(stream: TcpStream) -> Self {
        let (mut reader, mut head) = (BufReader::new(&stream), String::new());
        while reader.read_line(&mut head).unwrap() > 2 {}
        let head = head.to_lowercase();
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        Self {
            head,
            body: serde_json::from_slice(&body).unwrap(),
            stream,
        }
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.stream.write_all(bytes.as_ref()).unwrap();
    }

    pub fn answer(&mut self, body: impl ToString) {
        self.send(response(200, &body.to_string()));
    }
}

pub fn response(status: u16, body: &str) -> String {
    format!(
        "HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}
