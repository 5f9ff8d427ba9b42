//! The keys that write to the log, and the rules that keep them from doing so by accident.

use crossterm::event::{KeyCode, KeyEvent};
use tui_input::Input;

use super::arming::Weight;
use super::drawn::Hindrance;
use super::item::{Item, Key, Kind};
use super::keys::Action;
use super::message::{Decision, Effect, Offer};
use super::model::{Always, Dialog, LIFETIMES, Model, Tab};
use crate::engine::digest::Digest;
use crate::engine::gate::{Answer, Lifetime, Review};

impl Model {
    /// The selected row, if it is the one on screen and can still be answered.
    fn answerable(&self) -> Option<&Item> {
        let list = self.list();
        list.selected().filter(|item| {
            !list.is_gone()
                && item.project.trouble.is_none()
                && !self.deciding.contains(&item.key())
        })
    }

    pub fn has_marks(&self) -> bool {
        self.tab == Tab::Pending && !self.marked.is_empty()
    }

    /// What `action` would do now, in the footer's words.
    pub fn meaning(&self, action: Action) -> Option<&'static str> {
        use Action::*;
        if self.has_marks() {
            return match action {
                No => Some("deny them"),
                NoWithNote => Some("with a note"),
                Withdraw => Some("withdraw"),
                Mark => Some("mark"),
                MarkAll => Some("all"),
                _ => None,
            };
        }
        let item = self.answerable()?;
        Some(match (&item.kind, action) {
            (_, Yes) if item.is_pending() => "grant",
            (_, Always) if item.is_pending() => "always…",
            (_, No) if item.is_pending() => "deny",
            (_, NoWithNote) if item.is_pending() => "deny with note",
            (_, Withdraw) if item.is_pending() => "withdraw",
            (_, Mark) if item.is_pending() => "mark",
            (_, MarkAll) if item.is_pending() => "all",
            (Kind::Question(_) | Kind::Standing(_), Withdraw) => "revoke",
            (Kind::Sample(_), Yes) => "fine",
            (Kind::Sample(_), No) => "flag",
            (Kind::Sample(_), NoWithNote) => "flag with note",
            (Kind::Policy, Always) => {
                let rules = item.project.rules.as_ref()?;
                (rules.loaded.is_ok() && rules.attested().is_none()).then_some("attest…")?
            }
            _ => return None,
        })
    }

    pub fn answer(&mut self, action: Action) -> Option<Effect> {
        // Even a press that comes to nothing restarts the wait.
        let weight = action.weight();
        let is_armed = weight.is_none_or(|weight| self.arming.press(weight, self.now.steady));
        if self.meaning(action).is_none() {
            return self.explain(action);
        }
        if let Action::Mark | Action::MarkAll = action {
            self.mark(action);
            return None;
        }
        let items: Vec<_> = if self.has_marks() {
            let all = self.rows(Tab::Pending).into_iter();
            all.filter(|row| self.marked.contains(&row.key())).collect()
        } else {
            let is_drawn = |item: &&Item| self.drawn.identity == Some(item.identity());
            vec![self.answerable().filter(is_drawn)?.clone()]
        };
        let first = items.first()?.clone();
        let decision = match (action, &first.kind) {
            (Action::No, _) => refusal(&first),
            (Action::NoWithNote, _) => {
                let input = Input::default();
                self.dialog = Some(Dialog::Note { items, input });
                return None;
            }
            (Action::Withdraw, _) if first.is_pending() => Decision::Answer(Answer::Withdraw),
            (Action::Withdraw, _) => Decision::Answer(Answer::Revoke),
            (Action::Always, _) => return self.open_proposal(first),
            (_, Kind::Sample(_)) => Decision::Review(Review::Ok),
            _ => {
                self.read_in_full()?;
                Decision::Answer(Answer::Grant(None))
            }
        };
        self.in_time(is_armed, &action.key())?;
        self.decide(items, decision, None)
    }

    /// Says why a key did nothing, where that is not plain to see.
    fn explain(&mut self, action: Action) -> Option<Effect> {
        let item = self.list().selected()?;
        let why = if item.project.trouble.is_some() {
            "This project's log cannot be used, so nothing in it can be answered."
        } else if self.has_marks() && matches!(action, Action::Yes | Action::Always) {
            "Questions are granted one at a time. Esc clears the marks."
        } else {
            return None;
        };
        self.notify(Err(why.into()));
        None
    }

    fn mark(&mut self, action: Action) {
        let list = self.list();
        let keys: Vec<_> = match action {
            Action::MarkAll => list.live().map(Item::key).collect(),
            _ => self.answerable().map(Item::key).into_iter().collect(),
        };
        if keys.iter().all(|key| self.marked.contains(key)) {
            self.marked.retain(|key| !keys.contains(key));
        } else {
            self.marked.extend(keys);
        }
        if action == Action::Mark {
            self.list_mut().step(1);
        }
    }

    fn in_time(&mut self, is_armed: bool, key: &str) -> Option<()> {
        if !is_armed {
            let words = format!("Too soon, so nothing was done. Look, then press {key} again.");
            self.notify(Err(words));
        }
        is_armed.then_some(())
    }

    fn read_in_full(&mut self) -> Option<Digest> {
        let why = match self.drawn.read_in_full() {
            Ok(bound) => return Some(bound),
            Err(Hindrance::Unfinished) => "Still finding out what is at stake.",
            Err(Hindrance::Unread) => "Read on first: > goes to the end.",
            Err(Hindrance::Unshown) => "What cannot be shown cannot be granted.",
        };
        self.notify(Err(why.into()));
        None
    }

    /// It is Enter that waits, and not `r`: were that dropped, the note would be read as keys.
    pub fn send_note(&mut self, items: Vec<Item>, input: Input) -> Option<Effect> {
        let is_armed = self.arming.allows(Weight::Refusal, self.now.steady);
        if self.in_time(is_armed, "Enter").is_none() {
            self.dialog = Some(Dialog::Note { items, input });
            return None;
        }
        let decision = refusal(items.first()?);
        self.decide(items, decision, Some(input.value().into()))
    }

    fn decide(
        &mut self,
        items: Vec<Item>,
        decision: Decision,
        note: Option<String>,
    ) -> Option<Effect> {
        for item in items
            .iter()
            .filter(|item| !matches!(item.kind, Kind::Policy))
        {
            self.marked.remove(&item.key());
            self.deciding.insert(item.key());
        }
        Some(Effect::Decide {
            items,
            decision,
            note,
        })
    }

    fn open_proposal(&mut self, item: Item) -> Option<Effect> {
        let bound = self.read_in_full()?;
        let Some(asked) = item.asked() else {
            self.dialog = Some(Dialog::Attest(item, bound));
            return None;
        };
        let has_session = asked.call().is_some_and(|call| call.session.is_some());
        let always = Always {
            item: item.clone(),
            reach: 0,
            lifetime: usize::from(!has_session),
            offers: Vec::new(),
            offered: None,
        };
        let effect = Effect::Propose(item, always.lifetime());
        self.dialog = Some(Dialog::Always(always));
        Some(effect)
    }

    pub fn take_offers(&mut self, key: Key, lifetime: Lifetime, offers: Vec<Offer>) {
        if let Some(Dialog::Always(always)) = &mut self.dialog
            && (always.item.key(), always.lifetime()) == (key, lifetime)
        {
            (always.offers, always.offered) = (offers, Some(lifetime));
        }
    }

    pub fn choose(&mut self, mut always: Always, key: KeyEvent) -> Option<Effect> {
        let before = always.lifetime;
        let possible = |at: &usize| always.offers.get(*at).is_some_and(|it| it.terms.is_ok());
        match (Action::of(key), key.code) {
            (Some(Action::Back | Action::No | Action::Quit), _) => return None,
            (Some(Action::Yes), _) => {
                if let Some(decision) = self.confirmed() {
                    return self.decide(vec![always.item], decision, None);
                }
            }
            (Some(Action::Down), _) => {
                let next = (always.reach + 1..always.offers.len()).find(possible);
                always.reach = next.unwrap_or(always.reach);
            }
            (Some(Action::Up), _) => {
                always.reach = (0..always.reach).rfind(possible).unwrap_or(always.reach);
            }
            (_, KeyCode::Tab | KeyCode::Right | KeyCode::Char('l')) => always.lifetime += 1,
            (_, KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h')) => {
                always.lifetime += LIFETIMES.len() - 1;
            }
            _ => {}
        }
        always.lifetime %= LIFETIMES.len();
        let propose = Effect::Propose(always.item.clone(), always.lifetime());
        let effect = (always.lifetime != before).then_some(propose);
        self.dialog = Some(Dialog::Always(always));
        effect
    }

    pub fn confirm_attest(
        &mut self,
        item: Item,
        digest: Digest,
        action: Option<Action>,
    ) -> Option<Effect> {
        if action == Some(Action::Yes) {
            match self.confirmed() {
                Some(decision) => return self.decide(vec![item], decision, None),
                None => self.dialog = Some(Dialog::Attest(item, digest)),
            }
        }
        None
    }

    /// What the dialog on screen proposes, if the key may act on it.
    fn confirmed(&mut self) -> Option<Decision> {
        let is_armed = self.arming.press(Weight::Grant, self.now.steady);
        let proposal = self.drawn.proposal.clone()?;
        self.in_time(is_armed, &Action::Yes.key())
            .map(|()| proposal)
    }
}

fn refusal(item: &Item) -> Decision {
    match item.kind {
        Kind::Sample(_) => Decision::Review(Review::Denied),
        _ => Decision::Answer(Answer::Reject),
    }
}
