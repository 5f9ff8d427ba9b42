//! Takes the terminal, and gives it back however the console ends.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::panic;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange,
};
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;
use rustix::process::{Signal, getpgrp, getsid, kill_current_process_group};
use tokio::sync::mpsc::{self, UnboundedReceiver};

use crate::tui::drawn::Drawn;
use crate::tui::model::Model;
use crate::tui::view;

const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    /// Dropping it would print to stderr, and so panic once the terminal has hung up.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    has_colour: bool,
}

impl Screen {
    pub fn enter(has_colour: bool) -> io::Result<Self> {
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let terminal = ManuallyDrop::new(Terminal::new(backend)?);
        let screen = Self {
            terminal,
            has_colour,
        };
        take()?;
        Ok(screen)
    }

    pub fn draw(&mut self, model: &Model) -> io::Result<Drawn> {
        let mut drawn = Drawn::default();
        if !IS_TAKEN.load(Ordering::SeqCst) {
            return Ok(drawn);
        }
        self.terminal.draw(|frame| {
            drawn = view::draw(model, frame);
            if !self.has_colour {
                frame
                    .buffer_mut()
                    .content
                    .iter_mut()
                    .for_each(|cell| cell.fg = Color::Reset);
            }
        })?;
        Ok(drawn)
    }

    /// Makes the next frame write every cell.
    pub fn repaint(&mut self) -> io::Result<()> {
        self.terminal.swap_buffers();
        execute!(io::stdout(), Clear(ClearType::All))
    }

    /// Gives the terminal back and stops, until the shell continues this process.
    pub fn suspend(&mut self) -> io::Result<()> {
        give_back();
        signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGTSTP)?;
        take()?;
        self.repaint()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Does what the terminal would have done with Ctrl-Z, were it not in raw mode.
pub fn ask_to_suspend() -> io::Result<()> {
    // As under `ssh -t HOST approval`, where nothing would ever continue it.
    if getsid(None)? == getpgrp() {
        return Err(io::Error::other("there is no shell to go back to"));
    }
    Ok(kill_current_process_group(Signal::TSTP)?)
}

fn take() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    execute!(
        io::stdout(),
        Print(SAVE_TITLE),
        EnterAlternateScreen,
        Clear(ClearType::All),
        EnableBracketedPaste,
        EnableFocusChange
    )
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // These fail only when the terminal is gone.
        let _ = execute!(
            io::stdout(),
            DisableFocusChange,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show,
            Print(RESTORE_TITLE)
        );
        let _ = terminal::disable_raw_mode();
    }
}

/// After a panic on any thread, gives the terminal back before the message is printed, and reports it.
pub fn restore_on_panic() -> UnboundedReceiver<()> {
    let ((report, reports), print) = (mpsc::unbounded_channel(), panic::take_hook());
    panic::set_hook(Box::new(move |info| {
        give_back();
        print(info);
        report.send(()).unwrap_or(());
    }));
    reports
}
