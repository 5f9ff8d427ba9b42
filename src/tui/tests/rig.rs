//! The model and the view, with a clock that the test moves and projects that are on no disk.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use serde_json::{Value, json};
use time::UtcOffset;

use crate::engine::classify::Finding;
use crate::engine::digest::Digest;
use crate::engine::gate::{Circumstances, Details, Gate, Host, Lifetime, ReachKind};
use crate::engine::log::{Head, Payload};
use crate::engine::loss::Loss;
use crate::engine::policy::Policy;
use crate::engine::state::{Ask, Attestation, Question, Status, Terms};
use crate::engine::store::{Location, Registry, Store};
use crate::engine::time::{MINUTE, Timestamp};
use crate::tui::body::Body;
use crate::tui::message::{Decision, Effect, Learned, Message, Offer, Stakes};
use crate::tui::model::{Model, Now};
use crate::tui::project::{Asked, Project, Rules};
use crate::tui::text::width;
use crate::tui::view;

pub const ROOT: &str = "/nowhere/src/shop";

const POLICY: &str = "```yaml approval-policy
version: \"0.1\"
defaults: { autonomy: manual, approval_ttl: 24h }
classes:
  read.*: { autonomy: autonomous }
  vcs.push.branch: { autonomy: supervised }
  vcs.history.rewrite: { autonomy: manual }
  log.mutate: { autonomy: human-only }
```
";

pub struct Rig {
    pub model: Model,
    pub now: Now,
    pub project: Project,
    pub size: (u16, u16),
    pub screen: String,
    /// Each decision, with the `seq` of its rows and its note.
    pub decided: Vec<(Vec<u64>, Decision, Option<String>)>,
    /// What is at stake is found out only when the test says.
    pub is_slow: bool,
    payloads: HashMap<Digest, Payload>,
}

impl Rig {
    /// Watching one project, in which nothing has been asked.
    pub fn new() -> Self {
        let wall: Timestamp = "2030-05-06T09:30:00Z".parse().unwrap();
        let host = Host {
            home: Some("/nowhere".into()),
            temp: Vec::new(),
            binary: "approval".into(),
            clock: Arc::new(|| unreachable!()),
            variable: Arc::new(|_| None),
        };
        let store = Store::new(
            Location::at(ROOT.into()),
            Registry::new("/nowhere/state".into()),
        );
        let policy = Policy::parse(POLICY.as_bytes()).unwrap();
        let attestation = Attestation {
            sha256: policy.digest,
            seq: 1,
            by: "human:owner".into(),
            ts: wall,
            text_hash: None,
        };
        let rules = Rules {
            digest: Some(policy.digest),
            loaded: Ok(policy),
            is_attested: true,
            attestation: Some(attestation),
            window: None,
            budgets: Vec::new(),
            floors: Vec::new(),
        };
        let project = Project {
            rules: Some(Arc::new(rules)),
            calls: Some(Vec::new()),
            ..Project::unread(0, Gate { store, host })
        };
        let now = Now {
            wall,
            steady: Instant::now(),
        };
        let mut rig = Self {
            model: Model::new(now, UtcOffset::UTC),
            now,
            project,
            size: (80, 24),
            screen: String::new(),
            decided: Vec::new(),
            is_slow: false,
            payloads: HashMap::new(),
        };
        rig.send(Message::Watching(vec![Arc::new(rig.project.clone())]));
        rig
    }

    /// With a question about each command, numbered from 1.
    pub fn with(commands: &[&str]) -> Self {
        let mut rig = Self::new();
        commands.iter().for_each(|command| rig.ask_to_run(command));
        rig
    }

    pub fn ask_to_run(&mut self, command: &str) {
        self.ask_about(command, "deps.add", "installs a package", 0..command.len());
    }

    pub fn ask_about(&mut self, command: &str, class: &str, why: &'static str, span: Range<usize>) {
        self.ask(
            "Bash",
            command,
            json!({ "command": command, "cwd": ROOT }),
            finding(class, why, Some(span)),
        );
    }

    pub fn ask(&mut self, tool: &str, summary: &str, payload: Value, finding: Finding) {
        let (payload, seq) = (
            Payload::new(&payload).unwrap(),
            self.project.position.records() + 1,
        );
        let hash = Digest::of(seq.to_string());
        let ask = Ask {
            class: finding.class.clone(),
            action_key: String::new(),
            seq,
            cost: 0,
            grant: None,
        };
        let question = Question {
            id: hash.short().into(),
            task: String::new(),
            actor: "agent:claude-code".into(),
            payload_hash: Some(payload.hash()),
            seq,
            requested: self.now.wall,
            line: 0..0,
            cap: None,
            retry: None,
            asks: vec![ask],
            settlement: None,
        };
        let call = Circumstances {
            tool: tool.into(),
            cwd: ROOT.into(),
            via: "the claude-code hook".into(),
            session: Some("s1".into()),
            claim: Some("Finish the task".into()),
            findings: vec![finding],
            ..Circumstances::default()
        };
        let details = Arc::new(Details {
            summary: summary.into(),
            circumstances: Some(call),
        });
        let deadline = Some(self.now.wall + 5 * MINUTE);
        self.project.questions.push(Arc::new(Asked {
            question,
            status: Status::Pending,
            deadline,
            details,
        }));
        self.project.position.head = Some(Head { seq, hash });
        self.payloads.insert(payload.hash(), payload);
        self.publish();
    }

    pub fn settle(&mut self, seq: u64, status: Status) {
        let asked = &mut self.project.questions[seq as usize - 1];
        *asked = Arc::new(Asked {
            question: asked.question.clone(),
            status,
            deadline: asked.deadline,
            details: asked.details.clone(),
        });
        self.publish();
    }

    pub fn publish(&mut self) {
        self.send(Message::Project(Arc::new(self.project.clone())));
    }

    /// Updates the model, and draws nothing.
    pub fn update(&mut self, message: Message) {
        for effect in self.model.update(message, self.now) {
            match effect {
                Effect::Read(item, reading) => {
                    let body = match reading
                        .identity
                        .digest
                        .and_then(|hash| self.payloads.get(&hash))
                    {
                        Some(payload) => Body::of(&item, payload, reading.raw),
                        None => Body::read(&item, reading.raw),
                    };
                    let stakes = (!self.is_slow).then(|| Learned::Stakes(Stakes::default()));
                    let known = [Learned::Awaited(true), Learned::Body(Box::new(body))];
                    for learned in known.into_iter().chain(stakes) {
                        self.update(Message::Learned(reading, learned));
                    }
                }
                Effect::Decide {
                    items,
                    decision,
                    note,
                } => {
                    self.decided.push((
                        items.iter().map(|it| it.key().seq).collect(),
                        decision,
                        note,
                    ));
                }
                _ => {}
            }
        }
    }

    pub fn send(&mut self, message: Message) {
        self.update(message);
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        let mut drawn = None;
        terminal
            .draw(|frame| drawn = Some(view::draw(&self.model, frame)))
            .unwrap();
        self.model.drew(drawn.unwrap(), self.now.steady);
        self.screen.clear();
        for row in terminal
            .backend()
            .buffer()
            .content
            .chunks(self.size.0.max(1).into())
        {
            let mut line = String::new();
            for (column, cell) in row.iter().enumerate() {
                line += if width(&line) > column {
                    ""
                } else {
                    cell.symbol()
                };
            }
            self.screen += &format!("{}\n", line.trim_end());
        }
    }

    pub fn learn(&mut self, learned: Learned) {
        let reading = self.model.detail.reading.unwrap();
        self.send(Message::Learned(reading, learned));
    }

    /// The terms that the selected question could stand on, for its session.
    pub fn terms(&self, kind: ReachKind) -> Result<Terms, String> {
        let asked = self.model.list().selected().unwrap().asked().unwrap();
        let (question, lifetime) = (&asked.question, Lifetime::Session);
        Terms::propose(question, asked.call(), kind, lifetime, self.now.wall)
            .map_err(|why| why.to_string())
    }

    /// Offers every reach to the open dialog, each of which `covers` these other questions.
    pub fn offer(&mut self, covers: &[u64]) {
        let offers = ReachKind::ALL.map(|kind| Offer {
            kind,
            terms: self.terms(kind),
            covers: covers.into(),
        });
        let key = self.model.list().selected().unwrap().key();
        self.send(Message::Offers(key, Lifetime::Session, offers.into()));
    }

    pub fn would_lose(&mut self, loss: Loss) {
        self.learn(Learned::Stakes(Stakes {
            losses: vec![loss],
            stale_at: None,
        }));
    }

    pub fn press(&mut self, keys: &str) {
        keys.chars().for_each(|it| self.send(key(it)));
    }

    pub fn wait(&mut self, millis: u64) {
        let time = Duration::from_millis(millis);
        self.now = Now {
            wall: self.now.wall + time,
            steady: self.now.steady + time,
        };
        self.send(Message::Tick);
    }

    pub fn at(&mut self, columns: u16, rows: u16) -> &str {
        self.size = (columns, rows);
        self.wait(0);
        &self.screen
    }

    pub fn selected(&self) -> u64 {
        self.model.list().selected().unwrap().key().seq
    }

    /// The `seq` of every row that was decided on.
    pub fn answered(&self) -> Vec<u64> {
        self.decided
            .iter()
            .flat_map(|(seqs, ..)| seqs.clone())
            .collect()
    }

    #[track_caller]
    pub fn shows(&self, words: &str) {
        assert!(
            self.screen.contains(words),
            "no `{words}` in\n{}",
            self.screen
        );
    }
}

pub fn key(character: char) -> Message {
    Message::Key(KeyEvent::from(match character {
        '\n' => KeyCode::Enter,
        '\x1b' => KeyCode::Esc,
        _ => KeyCode::Char(character),
    }))
}

pub fn finding(class: &str, why: &'static str, span: Option<Range<usize>>) -> Finding {
    Finding {
        class: class.parse().unwrap(),
        rule: "pip install".into(),
        why: why.into(),
        span,
        target: None,
        sandboxed: false,
    }
}
