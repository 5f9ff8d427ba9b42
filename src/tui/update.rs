//! From a message to the next model, and the effects that the edge is to run.

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::arming::Weight;
use super::detail::Detail;
use super::item::{Item, Kind};
use super::keys::Action;
use super::message::{Effect, Message, Reading};
use super::model::{Dialog, Model, Now, Search, Tab};
use super::project::Project;
use crate::engine::state::Status;

/// The longest note that the gate records.
const LONGEST_INPUT: usize = 4000;

impl Model {
    pub fn update(&mut self, message: Message, now: Now) -> Vec<Effect> {
        self.now = now;
        self.notice.take_if(|notice| notice.until <= now.steady);
        let mut effects = Vec::new();
        match message {
            Message::Key(key) => effects.extend(self.press(key)),
            Message::Paste(words) => self.paste(&words),
            Message::Focus(focused) => {
                self.focused = Some(focused);
                self.arming.restart(Weight::Refusal, now.steady);
                effects.extend(self.refresh());
            }
            Message::Tick => effects.extend(self.refresh()),
            Message::Watching(watched) => {
                let mut known = self.projects.take().unwrap_or_default();
                let keep = |new: Arc<Project>| (new.id, known.remove(&new.id).unwrap_or(new));
                self.projects = Some(watched.into_iter().map(keep).collect());
                self.relist();
            }
            Message::Project(project) => effects.extend(self.take_project(project)),
            Message::Learned(about, learned) => {
                if self.detail.learn(about, learned) {
                    // It covers the detail, where the change is to be seen.
                    self.dialog.take_if(|it| matches!(it, Dialog::Always(_)));
                    self.notify(Err("The disk has changed. Look again.".into()));
                }
            }
            Message::Offers(key, lifetime, offers) => self.take_offers(key, lifetime, offers),
            Message::Decided(words, failed) => {
                self.deciding.retain(|key| !failed.contains(key));
                self.notify(words);
            }
            Message::Found(words, found) => {
                if let Some(search) = self.search.as_mut().filter(|it| it.words == words) {
                    search.found = Some(found);
                    self.relist();
                }
            }
            Message::Failed(words) => self.notify(Err(words)),
            Message::Caption(words) => self.caption = Some(words),
        }
        effects.extend(self.follow_selection());
        effects
    }

    fn refresh(&mut self) -> Vec<Effect> {
        let list = self.list();
        match list.selected().cloned() {
            Some(item) if item.asked().is_some() && !list.is_gone() => {
                self.detail.refresh(&item, self.now.steady)
            }
            _ => Vec::new(),
        }
    }

    fn take_project(&mut self, project: Arc<Project>) -> Vec<Effect> {
        let Some(known) = self
            .projects
            .as_mut()
            .and_then(|all| all.get_mut(&project.id))
        else {
            return Vec::new();
        };
        let before = std::mem::replace(known, project.clone());
        let new = project.with_status(Status::Pending).filter(|asked| {
            asked.question.seq > before.position.records()
                && asked.question.requested >= self.started
        });
        let item = |kind| Item {
            project: project.clone(),
            kind,
        };
        let new: Vec<_> = new.cloned().map(Kind::Question).map(item).collect();
        let was_listed = |model: &Self, key| {
            let mut lists = Tab::ALL.iter().map(|tab| model.list_of(*tab));
            lists.position(|list| list.live().any(|row| row.key() == key))
        };
        let deciding: Vec<_> = self
            .deciding
            .iter()
            .map(|key| (*key, was_listed(self, *key)))
            .collect();
        self.relist();
        for (key, list) in deciding {
            if list.is_none() || was_listed(self, key) != list {
                self.deciding.remove(&key);
            }
        }
        let mut effects = Vec::new();
        if let Some(Dialog::Always(always)) = &self.dialog {
            effects.push(Effect::Propose(always.item.clone(), always.lifetime()));
        }
        effects.extend((!new.is_empty()).then_some(Effect::Announce(new)));
        effects
    }

    /// Asks for the selected row's body, when that is not the one that was read.
    fn follow_selection(&mut self) -> Option<Effect> {
        let item = self.list().selected().cloned();
        let identity = item.as_ref().map(Item::identity);
        if identity == self.detail.reading.map(|reading| reading.identity) {
            return None;
        }
        let reading = identity.map(|identity| Reading {
            identity,
            raw: false,
        });
        self.zoomed &= reading.is_some();
        self.detail = Detail {
            reading,
            ..Detail::default()
        };
        Some(Effect::Read(item?, reading?))
    }

    fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        if key.modifiers == KeyModifiers::CONTROL {
            match key.code {
                KeyCode::Char('c') => return Some(Effect::Quit),
                KeyCode::Char('z') => return Some(Effect::Suspend),
                KeyCode::Char('l') => return Some(Effect::Repaint),
                _ => {}
            }
        }
        self.notice = None;
        let action = Action::of(key);
        match (action, &self.dialog) {
            // An answering key restarts the wait itself, once it has been judged.
            (Some(action), None) if action.weight().is_some() => {}
            (Some(Action::Yes), Some(Dialog::Always(_) | Dialog::Attest(..))) => {}
            // A key that means nothing here is likely part of a sentence meant for another pane.
            (None, None) => self.arming.restart(Weight::Refusal, self.now.steady),
            // Any other may change what `y` would grant.
            _ => self.arming.restart(Weight::Grant, self.now.steady),
        }
        match self.dialog.take() {
            None => return self.act(action?),
            Some(Dialog::Help { scroll }) => {
                let step = action.and_then(|action| self.scroll_step(action, true));
                let scroll = scroll.saturating_add_signed(step?);
                self.dialog = Some(Dialog::Help { scroll });
            }
            Some(Dialog::Filter) => return self.edit_filter(key),
            Some(Dialog::Note { items, mut input }) => match key.code {
                KeyCode::Esc => {}
                KeyCode::Enter => return self.send_note(items, input),
                _ => {
                    input.handle_event(&Event::Key(key));
                    self.dialog = Some(Dialog::Note { items, input });
                }
            },
            Some(Dialog::Always(always)) => return self.choose(always, key),
            Some(Dialog::Attest(item, digest)) => return self.confirm_attest(item, digest, action),
        }
        None
    }

    fn edit_filter(&mut self, key: KeyEvent) -> Option<Effect> {
        let list = self.list_mut();
        match key.code {
            KeyCode::Enter => return self.search_history(),
            KeyCode::Esc => list.filter.reset(),
            KeyCode::Down => list.step(1),
            KeyCode::Up => list.step(-1),
            _ => drop(list.filter.handle_event(&Event::Key(key))),
        }
        self.dialog = (key.code != KeyCode::Esc).then_some(Dialog::Filter);
        self.refilter();
        None
    }

    fn refilter(&mut self) {
        let words = self.list_of(Tab::History).words();
        self.search.take_if(|search| search.words != words);
        self.relist();
    }

    fn search_history(&mut self) -> Option<Effect> {
        let words =
            Some(self.list().words()).filter(|it| self.tab == Tab::History && !it.is_empty())?;
        self.search = Some(Search {
            words: words.clone(),
            found: None,
        });
        Some(Effect::Search(self.projects().cloned().collect(), words))
    }

    /// Pasted text is never keys. It goes into a field that is being edited, or nowhere.
    fn paste(&mut self, words: &str) {
        let insert = |input: &mut Input| {
            for character in words.trim().chars().take(LONGEST_INPUT) {
                let character = if character.is_control() {
                    ' '
                } else {
                    character
                };
                input.handle(InputRequest::InsertChar(character));
            }
        };
        match &mut self.dialog {
            Some(Dialog::Note { input, .. }) => insert(input),
            Some(Dialog::Filter) => {
                insert(&mut self.list_mut().filter);
                self.refilter();
            }
            _ => self.notify(Err("Pasted text is ignored here.".into())),
        }
    }

    /// How many rows `action` scrolls by. With no list on screen, the list's keys scroll too.
    fn scroll_step(&self, action: Action, is_alone: bool) -> Option<isize> {
        let page = self.drawn.page.saturating_sub(1).max(1).cast_signed();
        Some(match action {
            Action::PageDown => page,
            Action::PageUp => -page,
            Action::LineDown => 1,
            Action::LineUp => -1,
            Action::End => isize::MAX,
            Action::Top => isize::MIN,
            _ if !is_alone => return None,
            Action::Down => 1,
            Action::Up => -1,
            Action::Last => isize::MAX,
            Action::First => isize::MIN,
            _ => return None,
        })
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        let scroll = self.detail.scroll;
        if let Some(step) = self.scroll_step(action, self.zoomed && !self.list().is_gone()) {
            // A jump stops at each row that must be seen, before it goes past.
            let most = self.drawn.most_scroll;
            let most = self.drawn.stop.map_or(most, |row| row.min(most));
            self.detail.scroll = scroll.saturating_add_signed(step).min(most);
            return None;
        }
        let mut hunks = self.drawn.hunks.iter().copied();
        match action {
            Action::Down => self.list_mut().step(1),
            Action::Up => self.list_mut().step(-1),
            Action::First => self.list_mut().step(isize::MIN),
            Action::Last => self.list_mut().step(isize::MAX),
            Action::NextHunk => self.detail.scroll = hunks.find(|row| *row > scroll)?,
            Action::PreviousHunk => {
                self.detail.scroll = hunks.rfind(|row| *row < scroll).unwrap_or(0)
            }
            Action::Zoom => self.zoomed = !self.zoomed && self.list().selected().is_some(),
            Action::Raw => return self.toggle_raw(),
            Action::Back => return self.back(),
            Action::Filter => (self.dialog, self.zoomed) = (Some(Dialog::Filter), false),
            Action::NextView => return self.show(self.tab as usize + 1),
            Action::PreviousView => return self.show(self.tab as usize + Tab::ALL.len() - 1),
            Action::View(index) => return self.show(index),
            Action::Help => self.dialog = Some(Dialog::Help { scroll: 0 }),
            Action::Quit => return Some(Effect::Quit),
            _ => return self.answer(action),
        }
        None
    }

    fn toggle_raw(&mut self) -> Option<Effect> {
        let item = self.list().selected()?.clone();
        let reading = self.detail.reading.as_mut()?;
        reading.raw = !reading.raw;
        (self.detail.body, self.detail.scroll) = (None, 0);
        Some(Effect::Read(item, *reading))
    }

    /// Undoes one thing, the innermost first.
    fn back(&mut self) -> Option<Effect> {
        if self.detail.is_raw() {
            return self.toggle_raw();
        } else if self.zoomed {
            self.zoomed = false;
        } else if self.list().is_gone() {
            self.list_mut().step(0);
        } else if !self.marked.is_empty() {
            self.marked.clear();
        } else if !self.list().filter.value().is_empty() {
            self.list_mut().filter.reset();
            self.refilter();
        } else {
            return self.show(0);
        }
        None
    }

    fn show(&mut self, index: usize) -> Option<Effect> {
        self.list_mut().step(0);
        self.tab = Tab::ALL
            .into_iter()
            .cycle()
            .nth(index)
            .unwrap_or(Tab::Pending);
        self.zoomed = false;
        self.relist();
        if self.tab == Tab::Policy {
            let needs_a_person = |row: &Item| row.project.attested().is_none();
            let list = self.list_mut();
            if let Some(at) = list.rows.iter().position(needs_a_person) {
                list.step(at.cast_signed() - list.position().cast_signed());
            }
        }
        (self.tab == Tab::History).then_some(Effect::FollowHistory)
    }
}
