//! `tfsnag run`: runs Terraform, says what holds a delete while it is stuck, and at the end
//! explains what failed.
//!
//! `wrapper` looks after the command. Everything here runs on other threads, and the command never
//! waits for any of it.

mod adviser;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use self::adviser::Adviser;
use super::arguments::Run;
use super::terminal::{Terminal, say, show};
use crate::log::{Ledger, Outcome, Reader};
use crate::wrapper::{self, Observer, Signals};

/// How long the exit may be put off for the source and for AWS.
const EXPLAINING: Duration = Duration::from_secs(30);

/// What the command has printed so far. It is taken out when the command ends.
type SharedLedger = Arc<Mutex<Option<Ledger>>>;

struct Listener {
    reader: Reader,
    ledger: SharedLedger,
}

impl Observer for Listener {
    fn see(&mut self, bytes: &[u8]) {
        if let Ok(Some(ledger)) = self.ledger.lock().as_deref_mut() {
            self.reader.feed(bytes, ledger);
        }
    }

    fn end(self) {
        if let Ok(Some(ledger)) = self.ledger.lock().as_deref_mut() {
            self.reader.finish(ledger);
        }
    }
}

pub(super) fn run(terminal: Terminal, arguments: Run) -> Result<ExitCode, String> {
    let mut signals = Signals::catch().map_err(|error| format!("cannot catch signals: {error}"))?;
    let ledger: SharedLedger = Arc::new(Mutex::new(Some(Ledger::default())));
    let (program, rest) = arguments.command.split_first().ok_or("name the command to run")?;
    let (mut command, name) = (Command::new(program), program.display().to_string());
    command.args(rest);

    let dir = terminal.cwd.join(working_directory(&arguments));
    let adviser = Arc::new(Adviser::new(terminal, dir, arguments));
    let (watcher, watched) = (Arc::clone(&adviser), Arc::clone(&ledger));
    // Without this thread there is no advice, and the command runs all the same.
    let _ = thread::Builder::new().spawn(move || watcher.watch(&watched));

    let listener = || Listener { reader: Reader::default(), ledger: Arc::clone(&ledger) };
    let status = match wrapper::run(command, &mut signals, listener) {
        Ok(status) => status,
        Err(error) => {
            say(&format!("error: cannot run {name}: {error}"));
            // The codes that a shell gives.
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    adviser.stop_watching();
    let ledger = ledger.lock().ok().and_then(|mut ledger| ledger.take());
    if !status.success()
        && let Some(ledger) = ledger
    {
        explain(adviser, move || ledger.finish(), &mut signals);
    }
    Ok(ExitCode::from(Signals::exit_code(status) as u8))
}

/// Where `terraform -chdir=DIR` works.
fn working_directory(arguments: &Run) -> PathBuf {
    let flag = arguments.command.iter().find_map(|word| word.to_str()?.strip_prefix("-chdir="));
    flag.unwrap_or_default().into()
}

/// Prints the fullest explanation that is ready in time. A signal ends the wait.
fn explain(
    adviser: Arc<Adviser>,
    outcome: impl FnOnce() -> Outcome + Send + 'static,
    signals: &mut Signals,
) {
    let (sender, receiver) = mpsc::channel();
    // A panic there closes the channel, and leaves the exit code alone.
    let _ = thread::Builder::new().spawn(move || adviser.conclude(outcome(), &sender));
    let start = Instant::now();
    // The first needs only the log.
    let mut best = receiver.recv_timeout(EXPLAINING).unwrap_or_default();
    while start.elapsed() < EXPLAINING && signals.take().is_none() {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Ok(fuller) => best = fuller,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    show(&best);
}
