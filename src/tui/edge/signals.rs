//! What ends or suspends the console from outside.

use std::io;

use futures_util::future::select_all;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::UnboundedReceiver;

use super::terminal;

pub enum Interruption {
    Panic,
    Stop,
    Suspend,
}

pub struct Signals {
    panics: UnboundedReceiver<()>,
    stops: Vec<Signal>,
    suspensions: Signal,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let catch = |number| signal(SignalKind::from_raw(number));
        let stops = [SIGTERM, SIGINT, SIGHUP, SIGQUIT].into_iter().map(catch);
        Ok(Self {
            stops: stops.collect::<io::Result<_>>()?,
            suspensions: catch(SIGTSTP)?,
            panics: terminal::restore_on_panic(),
        })
    }

    pub async fn next(&mut self) -> Interruption {
        let stop = select_all(self.stops.iter_mut().map(|it| Box::pin(it.recv())));
        tokio::select! {
            biased;
            _ = self.panics.recv() => Interruption::Panic,
            _ = stop => Interruption::Stop,
            _ = self.suspensions.recv() => Interruption::Suspend,
        }
    }
}
