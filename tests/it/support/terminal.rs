//! A program in a pseudo-terminal, and the screen that it draws.

use std::io::{Read, Write};
use std::num::NonZero;
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

/// It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    shown: Arc<(Mutex<Shown>, Condvar)>,
    first_modes: String,
}

pub struct Shown {
    parser: vt100::Parser,
    pub bytes: Vec<u8>,
}

impl Shown {
    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap()
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols,
        ..PtySize::default()
    }
}

impl Terminal {
    /// Runs `command`, with only the environment that it sets, at 100 columns by 30 rows.
    pub fn open(command: &Command) -> Self {
        let pair = native_pty_system().openpty(size(100, 30)).unwrap();
        let first_modes = format!("{:?}", pair.master.get_termios());
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap());
        }
        let shown = Shown {
            parser: vt100::Parser::new(cells(30), cells(100), 0),
            bytes: Vec::new(),
        };
        let shown = Arc::new((Mutex::new(shown), Condvar::new()));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), shown.clone());
        thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let (Ok(length @ 1..), Ok(mut shown)) =
                (output.read(&mut buffer), shared.0.lock())
            {
                shown.parser.process(&buffer[..length]);
                shown.bytes.extend(&buffer[..length]);
                shared.1.notify_all();
            }
        });
        Self {
            child: pair.slave.spawn_command(builder).unwrap(),
            keyboard: pair.master.take_writer().unwrap(),
            master: pair.master,
            shown,
            first_modes,
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Shown) -> bool) -> &mut Self {
        let (shown, changed) = &*self.shown;
        let (shown, _) = changed
            .wait_timeout_while(shown.lock().unwrap(), PATIENCE, |it| !holds(it))
            .unwrap();
        assert!(
            holds(&shown),
            "gave up waiting for {what}:\n{}",
            shown.screen().contents()
        );
        drop(shown);
        self
    }

    #[track_caller]
    pub fn sees(&mut self, words: &str) -> &mut Self {
        self.until(words, |it| it.screen().contents().contains(words))
    }

    /// Waits until the footer lights up the key `y`.
    #[track_caller]
    pub fn armed(&mut self) -> &mut Self {
        self.lights("y")
    }

    /// Presses an answering key, once the footer has lit it up.
    #[track_caller]
    pub fn answer(&mut self, key: &str) -> &mut Self {
        self.lights(key).press(key)
    }

    #[track_caller]
    pub fn lights(&mut self, key: &str) -> &mut Self {
        self.until(&format!("{key} to be armed"), |it| {
            let (rows, columns) = it.screen().size();
            let mut footer =
                (0..columns.get()).filter_map(|column| it.screen().cell(rows.get() - 1, column));
            footer.any(|cell| cell.contents() == key && cell.bold())
        })
    }

    pub fn text(&self) -> String {
        self.shown.0.lock().unwrap().screen().contents()
    }

    /// Everything that the program has written.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.shown.0.lock().unwrap().bytes).into()
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.shown
            .0
            .lock()
            .unwrap()
            .parser
            .screen_mut()
            .set_size(cells(rows), cells(columns));
        self.master.resize(size(columns, rows)).unwrap();
        self
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_raw(self.id().cast_signed()).unwrap(), signal).unwrap();
        self
    }

    pub fn exit_code(&mut self) -> u32 {
        self.child.wait().unwrap().exit_code()
    }

    pub fn has_first_modes(&self) -> bool {
        format!("{:?}", self.master.get_termios()) == self.first_modes
    }

    /// Waits until the screen is the shell's again.
    #[track_caller]
    pub fn given_back(&mut self) -> &mut Self {
        self.until("the terminal to be given back", |it| {
            let screen = it.screen();
            !it.bytes.is_empty()
                && !screen.alternate_screen()
                && !screen.hide_cursor()
                && !screen.bracketed_paste()
        })
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::KILL).exit_code();
        }
    }
}
