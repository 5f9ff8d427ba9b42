//! Where the console meets the terminal, the clock and the disk.

mod alert;
mod decide;
mod jobs;
mod reader;
mod signals;
mod terminal;
mod watch;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{Event, EventStream, KeyEventKind};
use futures_util::StreamExt;
use time::UtcOffset;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::message::{Effect, Message};
use super::model::{Model, Now};
use crate::engine::gate::{Host, Person};
use crate::engine::store::{Registry, Store};
use alert::Alerts;
use jobs::Jobs;
use signals::{Interruption, Signals};
use terminal::Screen;
use watch::Watcher;

/// A frame waits this long for what is being read, so that "Reading…" does not flash by.
const GRACE: Duration = Duration::from_millis(15);
/// How long an answer that is still being written may hold up the exit.
const LAST_WRITES: Duration = Duration::from_secs(2);

pub struct Options {
    pub scope: Scope,
    pub person: Person,
    pub host: Host,
    /// A shell command to run for each new question.
    pub notify: Option<String>,
}

pub enum Scope {
    /// Every project that is registered, now or later.
    All(Registry),
    One(Store),
}

pub struct Console {
    options: Options,
    zone: UtcOffset,
    post: Post,
    inbox: UnboundedReceiver<Message>,
}

/// Sends messages to the model, from any thread.
#[derive(Clone)]
struct Post(UnboundedSender<Message>);

impl Post {
    fn send(&self, message: Message) {
        // Once the console has closed, nobody needs to know.
        let _ = self.0.send(message);
    }
}

impl Console {
    pub fn new(options: Options) -> Self {
        let (post, inbox) = mpsc::unbounded_channel();
        let zone = UtcOffset::current_local_offset().unwrap_or(UtcOffset::UTC);
        Self {
            options,
            zone,
            post: Post(post),
            inbox,
        }
    }

    /// Gives a way to set the line that narrates a demonstration.
    pub fn captions(&self) -> impl Fn(String) + Clone + Send + use<> {
        let post = self.post.clone();
        move |words| post.send(Message::Caption(words))
    }

    /// Takes over the terminal until the person quits or a signal comes.
    pub fn run(self) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let ended = runtime.block_on(self.attend());
        runtime.shutdown_timeout(LAST_WRITES);
        ended
    }

    async fn attend(self) -> io::Result<()> {
        let (
            Options {
                scope,
                person,
                host,
                notify,
            },
            post,
        ) = (self.options, self.post);
        let mut inbox = self.inbox;
        let now = || Now {
            wall: (host.clock)().now,
            steady: Instant::now(),
        };
        let mut model = Model::new(now(), self.zone);
        let watcher = Watcher::start(scope, host.clone(), post.clone())?;
        let jobs = Jobs::new(Arc::new(person), post.clone(), watcher.handle());
        let mut alerts = Alerts::new(&host, notify, post);
        let mut signals = Signals::catch()?;
        let mut screen = Screen::enter((host.variable)("NO_COLOR").is_none())?;
        let (mut events, mut stale_since) = (EventStream::new(), Some(Instant::now()));
        loop {
            let is_busy = model.is_loading() || !model.deciding.is_empty() || !inbox.is_empty();
            let patience = if is_busy { GRACE } else { Duration::ZERO };
            if stale_since
                .take_if(|since| since.elapsed() >= patience)
                .is_some()
            {
                model.now = now();
                let drawn = screen.draw(&model)?;
                model.drew(drawn, Instant::now());
                alerts.show_count(model.pending())?;
            }
            let wake = stale_since
                .map(|since| since + patience)
                .or(model.next_tick());
            let message = tokio::select! {
                biased;
                interruption = signals.next() => match interruption {
                    Interruption::Panic => return Err(io::Error::other("the console stopped at a fault of its own")),
                    Interruption::Stop => return Ok(()),
                    Interruption::Suspend => {
                        screen.suspend()?;
                        alerts.forget_count();
                        Message::Focus(true)
                    }
                },
                // A key is read only against a screen that is up to date.
                event = events.next(), if stale_since.is_none() => match event.transpose()? {
                    None => return Ok(()),
                    Some(event) => message_of(event),
                },
                Some(message) = inbox.recv() => message,
                () = tokio::time::sleep_until(wake.unwrap_or_else(Instant::now).into()), if wake.is_some() => {
                    if stale_since.is_some() {
                        continue;
                    }
                    Message::Tick
                }
            };
            stale_since.get_or_insert_with(Instant::now);
            for effect in model.update(message, now()) {
                match effect {
                    Effect::Quit => return Ok(()),
                    Effect::Suspend => {
                        if let Err(cause) = terminal::ask_to_suspend() {
                            model.notify(Err(format!("Not suspended: {cause}.")));
                        }
                    }
                    Effect::Repaint => screen.repaint()?,
                    Effect::Announce(new) => alerts.announce(&new, &model)?,
                    Effect::FollowHistory => watcher.handle().follow_history(),
                    Effect::Read(item, reading) => jobs.read(item, reading, model.drawn.columns),
                    Effect::Recheck(item, reading, basis) => {
                        jobs.recheck(item, reading, basis, model.drawn.columns)
                    }
                    Effect::Weigh(item, reading) => jobs.weigh(item, reading),
                    Effect::Propose(item, lifetime) => jobs.propose(item, lifetime),
                    Effect::Search(projects, words) => jobs.search(projects, words),
                    Effect::Decide {
                        items,
                        decision,
                        note,
                    } => jobs.decide(items, decision, note),
                }
            }
        }
    }
}

fn message_of(event: Event) -> Message {
    match event {
        Event::Key(key) if key.kind == KeyEventKind::Press => Message::Key(key),
        Event::Paste(words) => Message::Paste(words),
        Event::FocusGained => Message::Focus(true),
        Event::FocusLost => Message::Focus(false),
        _ => Message::Tick,
    }
}
