//! Lists, pipelines, branches, loops and functions.

use std::mem;
use std::rc::Rc;

use super::state::{Defined, Exit, State, Status, Stream, merge, widest};
use crate::engine::classify::judge::Judge;
use crate::engine::classify::syntax::{
    self, Command, Function, Kind, Link, Pipeline, Script, Word,
};
use crate::engine::classify::value;

/// The ways that a command can end, and what it prints.
pub type Outcome = (Vec<State>, Stream);

/// The functions and loops that the walk is in, and the functions that nothing has called yet.
#[derive(Default)]
pub struct Calls {
    pub active: Vec<String>,
    pub loops: usize,
    uncalled: Vec<(Rc<Function>, State, bool)>,
    /// The text of each trap, which runs wherever the shell is by then.
    pub traps: Vec<Trap>,
}

pub struct Trap {
    pub code: String,
    pub span: Option<std::ops::Range<usize>>,
    /// Where it was set, which is where it runs if that was in a child shell.
    pub cwd: String,
}

impl Judge<'_> {
    /// Judges a whole command line that starts in `cwd`.
    pub fn command_line(&mut self, command: &str, cwd: String) {
        let (ends, _) = self.shell_text(command, State::at(cwd), &Stream::Unknown);
        self.traps(&ends);
        // The shell may live on, and a later command call them.
        while let Some((function, state, pinned)) = self.calls.uncalled.pop() {
            self.pinned = pinned;
            let (ends, _) = self.call(&function, vec![value::any()], state, &Stream::Unknown);
            self.traps(&ends);
        }
    }

    fn traps(&mut self, ends: &[State]) {
        while let Some(Trap { code, span, cwd }) = self.calls.traps.pop() {
            self.span = span;
            for end in ends {
                for cwd in [end.cwd.clone(), cwd.clone()] {
                    self.shell_string(
                        &code,
                        State { cwd, ..end.clone() }.with(Status::Either),
                        &Stream::Unknown,
                    );
                }
            }
        }
    }

    fn shell_text(&mut self, text: &str, state: State, input: &Stream) -> Outcome {
        // A tree costs memory by the command and by the word, and is paid for before it is built.
        let cost = |byte: u8| match byte {
            b'|' | b';' | b'&' | b'(' | b'\n' => 192,
            b' ' | b'\t' | b'$' | b'<' | b'>' => 96,
            _ => 8,
        };
        if !self.spend(text.bytes().map(cost).sum()) {
            return Outcome::default();
        }
        let Ok(script) = syntax::parse(text, self.depth, self.context.out_of_time) else {
            self.too_deep();
            return Outcome::default();
        };
        if script
            .last()
            .and_then(|last| last.commands.last())
            .is_some_and(|last| matches!(last.kind, Kind::Opaque))
        {
            self.mentions(text, &state.cwd);
        }
        self.script(&script, vec![state], input)
    }

    /// Judges text that the current segment hands to a shell.
    pub fn shell_string(&mut self, text: &str, state: State, input: &Stream) -> Outcome {
        // Parsed again, an unknown part could be any code at all.
        if value::is_unknown(text) {
            self.opaque("runs shell code that is not known in advance");
        }
        let pinned = mem::replace(&mut self.pinned, true);
        let outcome = self.nested(|judge| judge.shell_text(text, state, input));
        self.pinned = pinned;
        outcome
    }

    /// Runs `walk` in a child shell, which no loop or function of this one can be left from.
    pub fn subshell(
        &mut self,
        state: &State,
        walk: impl FnOnce(&mut Self, State) -> Outcome,
    ) -> Outcome {
        let loops = mem::take(&mut self.calls.loops);
        let (ends, output) = walk(self, state.clone());
        self.calls.loops = loops;
        (merge(ends.into_iter().map(|end| state.after(end))), output)
    }

    pub fn script(&mut self, script: &Script, mut ways: Vec<State>, input: &Stream) -> Outcome {
        let mut output = Stream::Nothing;
        let mut before_background = None;
        for pipeline in script {
            if pipeline.link == Link::Always {
                ways = before_background.take().unwrap_or(ways);
                before_background = pipeline.background.then(|| {
                    ways.iter()
                        .map(|way| {
                            if way.has_left() {
                                way.clone()
                            } else {
                                way.clone().with(Status::Either)
                            }
                        })
                        .collect()
                });
            }
            let (taking, mut passing) = split(ways, pipeline.link);
            // What can never run is judged all the same.
            let unreachable = passing.first().filter(|_| taking.is_empty()).cloned();
            if let Some(way) = unreachable {
                self.pipeline(pipeline, way.with(Status::Either), input);
            }
            for way in taking {
                let (ends, printed) = self.pipeline(pipeline, way.with(Status::Either), input);
                passing.extend(ends);
                output = output.or(printed);
            }
            ways = merge(passing);
        }
        (before_background.unwrap_or(ways), output)
    }

    fn pipeline(&mut self, pipeline: &Pipeline, state: State, input: &Stream) -> Outcome {
        let (mut ends, output) = match pipeline.commands.as_slice() {
            [only] => self.command(only, state, input),
            commands => {
                let (mut ends, mut stream) = (Vec::new(), input.clone());
                for command in commands {
                    let (ways, printed) = self.subshell(&state, |judge, state| {
                        judge.command(command, state, &stream)
                    });
                    ends = merge(
                        ends.into_iter()
                            .chain(ways.into_iter().map(|way| way.with(Status::Either))),
                    );
                    stream = printed.piped();
                }
                (ends, stream)
            }
        };
        for end in ends.iter_mut().filter(|_| pipeline.negated) {
            end.status = match end.status {
                Status::Succeeded => Status::Failed,
                Status::Failed => Status::Succeeded,
                other => other,
            };
        }
        (ends, output)
    }

    fn command(&mut self, command: &Command, mut state: State, input: &Stream) -> Outcome {
        if !self.spend(state.variables.len() * 16) {
            return Outcome::default();
        }
        let span = if self.pinned {
            self.span.clone()
        } else {
            self.span.replace(command.span.clone())
        };
        self.rule = "shell".into();
        let outcome = if let Kind::Simple(words) = &command.kind {
            self.simple(words, &command.redirects, state, input)
        } else {
            let redirected = self.redirect(&command.redirects, &mut state);
            let (ends, printed) = self.nested(|judge| {
                judge.compound(
                    &command.kind,
                    state,
                    redirected.input.as_ref().unwrap_or(input),
                )
            });
            (ends, self.deliver(&redirected, printed))
        };
        self.span = span;
        outcome
    }

    fn compound(&mut self, kind: &Kind, mut state: State, input: &Stream) -> Outcome {
        match kind {
            Kind::Simple(words) | Kind::Test(words) => {
                for value in self.fields(words, &mut state) {
                    self.check_subscripts(&value, &state);
                }
                (vec![state], Stream::Nothing)
            }
            Kind::Group(body) => self.script(body, vec![state], input),
            Kind::Subshell(body) => self.subshell(&state, |judge, state| {
                judge.script(body, vec![state], input)
            }),
            Kind::If(lists) => self.branches(lists, state, input),
            Kind::While { condition, body } => self.repeat(vec![state], &mut |judge, ways| {
                let (tested, first) = judge.script(condition, ways, input);
                let (mut ends, second) = judge.script(body, tested.clone(), input);
                ends.extend(tested);
                (ends, first.or(second))
            }),
            Kind::For { name, values, body } => {
                self.each(name, values.as_deref(), body, state, input)
            }
            Kind::Case { subject, arms } => {
                self.joined(&subject.0, &mut state);
                let (mut ways, mut output) = (vec![state.clone()], Stream::Nothing);
                for (patterns, body) in arms {
                    self.fields(patterns, &mut state);
                    // An arm may fall through to the next.
                    let (ends, printed) = self.script(body, ways.clone(), input);
                    (ways, output) = (merge(ways.into_iter().chain(ends)), output.or(printed));
                }
                (ways, output)
            }
            Kind::Function(function) => {
                state
                    .functions
                    .retain(|other| other.0.name != function.name);
                state.functions.push(Defined(Rc::clone(function)));
                self.calls
                    .uncalled
                    .push((Rc::clone(function), state.clone(), self.pinned));
                (vec![state], Stream::Nothing)
            }
            Kind::Opaque => {
                self.opaque("uses shell syntax that is not understood");
                (vec![state], Stream::Unknown)
            }
        }
    }

    fn branches(&mut self, lists: &[Script], state: State, input: &Stream) -> Outcome {
        let (mut untaken, mut ends, mut output) =
            (vec![state.clone()], Vec::new(), Stream::Nothing);
        let gone = || vec![state.clone().with(Status::Left(Exit::Shell))];
        for branch in lists.chunks(2) {
            let (tested, printed) = self.script(
                branch.first().unwrap_or(&Script::new()),
                if untaken.is_empty() { gone() } else { untaken },
                input,
            );
            output = output.or(printed);
            untaken = tested;
            if let Some(body) = branch.get(1) {
                let (taking, passing) = split(untaken, Link::And);
                let (ways, printed) =
                    self.script(body, if taking.is_empty() { gone() } else { taking }, input);
                ends.extend(ways);
                (untaken, output) = (passing, output.or(printed));
            }
        }
        (
            merge(ends.into_iter().chain(untaken).map(|way| {
                if way.has_left() {
                    way
                } else {
                    way.with(Status::Either)
                }
            })),
            output,
        )
    }

    fn each(
        &mut self,
        name: &str,
        words: Option<&[Word]>,
        body: &Script,
        mut state: State,
        input: &Stream,
    ) -> Outcome {
        let mut values = match words {
            Some(words) => self.fields(words, &mut state),
            None => self.variable("@", &state),
        };
        if values.is_empty() {
            values.push(String::new());
        }
        self.repeat(vec![state], &mut |judge, ways| {
            let (mut ends, mut output) = (Vec::new(), Stream::Nothing);
            for value in &values {
                let mut ways = ways.clone();
                ways.iter_mut()
                    .for_each(|way| judge.assign(name, vec![value.clone()], way));
                let (mut after, printed) = judge.script(body, ways, input);
                // Each round sets it anew, so it is no reason to tell the ways apart.
                after
                    .iter_mut()
                    .for_each(|way| way.set(name, vec![value::any()]));
                (ends, output) = (merge(ends.into_iter().chain(after)), output.or(printed));
            }
            (ends, output)
        })
    }

    /// Walks a loop's body until another round could teach nothing new.
    fn repeat(
        &mut self,
        mut ways: Vec<State>,
        round: &mut dyn FnMut(&mut Self, Vec<State>) -> Outcome,
    ) -> Outcome {
        let (mut left, mut output) = (Vec::new(), Stream::Nothing);
        self.calls.loops += 1;
        for count in 0.. {
            let (ends, printed) = round(self, ways.clone());
            output = output.or(printed);
            let (gone, staying): (Vec<_>, Vec<_>) = ends
                .into_iter()
                .partition(|end| end.has_left() && end.status != Status::Left(Exit::Loop));
            left.extend(gone);
            let next = merge(
                ways.iter()
                    .cloned()
                    .chain(staying)
                    .map(|way| way.with(Status::Either)),
            );
            if next == ways || !self.spend(0) {
                break;
            }
            let next = if count < 2 {
                next
            } else {
                widest(next).into_iter().collect()
            };
            if mem::replace(&mut ways, next) == ways {
                break;
            }
        }
        self.calls.loops -= 1;
        let output = if let Stream::Text(_) = output {
            Stream::Lines(output.lines())
        } else {
            output
        };
        (merge(ways.into_iter().chain(left)), output)
    }

    pub fn call(
        &mut self,
        function: &Rc<Function>,
        arguments: Vec<String>,
        mut state: State,
        input: &Stream,
    ) -> Outcome {
        self.calls
            .uncalled
            .retain(|(other, ..)| !Rc::ptr_eq(other, function));
        if self.calls.active.contains(&function.name) {
            self.opaque("a function calls itself");
            return (vec![state], Stream::Unknown);
        }
        let caller = state.clone();
        state.set("@", arguments);
        state.set(LOCALS, Vec::new());
        self.calls.active.push(function.name.clone());
        let loops = mem::take(&mut self.calls.loops);
        let (mut ends, output) = self.nested(|judge| judge.command(&function.body, state, input));
        self.calls.loops = loops;
        self.calls.active.pop();
        for end in &mut ends {
            let locals = end.elements(LOCALS).unwrap_or_default().to_vec();
            for name in locals.iter().map(String::as_str).chain(["@", LOCALS]) {
                end.restore(name, &caller);
            }
            if end.status == Status::Left(Exit::Function) {
                end.status = Status::Either;
            }
        }
        (merge(ends), output)
    }
}

/// The variable that lists a function's local ones, under a name that no script can use.
pub const LOCALS: &str = "<local>";

impl State {
    /// Gives `name` the value that it has in `earlier`.
    pub fn restore(&mut self, name: &str, earlier: &Self) {
        match earlier.variables.get(name) {
            Some(elements) => self.variables.insert(name.to_owned(), Rc::clone(elements)),
            None => self.variables.remove(name),
        };
    }
}

/// Parts the ways that run the next pipeline from those that pass it by. One that may do either is in both.
fn split(ways: Vec<State>, link: Link) -> (Vec<State>, Vec<State>) {
    let (mut taking, mut passing) = (Vec::new(), Vec::new());
    for way in ways {
        match (way.status, link) {
            (Status::Left(_), _) | (Status::Failed, Link::And) | (Status::Succeeded, Link::Or) => {
                passing.push(way)
            }
            (Status::Either, Link::And | Link::Or) => {
                passing.push(way.clone().with(if link == Link::And {
                    Status::Failed
                } else {
                    Status::Succeeded
                }));
                taking.push(way);
            }
            _ => taking.push(way),
        }
    }
    (taking, passing)
}
