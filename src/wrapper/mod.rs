//! Runs another program so that nothing here can hurt it. It knows nothing of Terraform.
//!
//! The program keeps tfsnag's standard input, terminal and process group. Its two outputs are
//! pipes, which are drained to their end whatever happens: Terraform dies on a broken pipe, with
//! its state unsaved and its lock held.

#[cfg_attr(not(unix), path = "console.rs")]
mod signals;

use std::io::{self, ErrorKind, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub(crate) use signals::{Reach, Signals};

/// As much as a pipe holds.
const CHUNK_BYTES: usize = 64 << 10;
/// How often to look at what gives no notice.
const POLL: Duration = Duration::from_millis(5);

/// Sees the bytes of one stream, after they have been passed on. It must not wait for anything.
pub(crate) trait Observer: Send + 'static {
    fn see(&mut self, bytes: &[u8]);
    fn end(self);
}

/// Runs a command to its end, with an observer for each of its two outputs.
pub(crate) fn run<O: Observer>(
    mut command: Command,
    signals: &mut Signals,
    observer: impl Fn() -> O,
) -> io::Result<ExitStatus> {
    // All that can fail comes before the command starts.
    let (output, output_end) = io::pipe()?;
    let (errors, errors_end) = io::pipe()?;
    let relays = [
        spawn_relay(output, io::stdout(), observer())?,
        spawn_relay(errors, io::stderr(), observer())?,
    ];
    let mut child =
        command.stdin(Stdio::inherit()).stdout(output_end).stderr(errors_end).spawn()?;
    // It holds the writing ends, and the pipes would never close.
    drop(command);
    let status = signals.wait_for(&mut child);

    // Something that the command started may still be writing, as Terraform under a script is.
    // One Ctrl-C is meant for that. A second, or a signal to tfsnag alone, gives up on it.
    let mut is_interrupted = false;
    while !relays.iter().all(JoinHandle::is_finished) {
        match signals.take() {
            Some(Reach::Group) if !is_interrupted => is_interrupted = true,
            Some(_) => break,
            None => thread::sleep(POLL),
        }
    }
    status
}

fn spawn_relay(
    from: impl Read + Send + 'static,
    to: impl Write + Send + 'static,
    observer: impl Observer,
) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().spawn(move || relay(from, to, observer))
}

/// Copies bytes and not lines, since a prompt has no line end.
fn relay(mut from: impl Read, mut to: impl Write, mut observer: impl Observer) {
    let mut buffer = vec![0; CHUNK_BYTES];
    let mut is_observing = true;
    loop {
        let bytes = match patiently(|| from.read(&mut buffer)) {
            Ok(0) | Err(_) => break,
            Ok(length) => &buffer[..length],
        };
        // If the reader has gone or the disk is full, the command must not notice.
        let _ = pass_on(bytes, &mut to);
        if is_observing {
            is_observing = panic::catch_unwind(AssertUnwindSafe(|| observer.see(bytes))).is_ok();
        }
    }
    if is_observing {
        observer.end();
    }
}

fn pass_on(mut bytes: &[u8], to: &mut impl Write) -> io::Result<()> {
    while !bytes.is_empty() {
        match patiently(|| to.write(bytes))? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => bytes = &bytes[written..],
        }
    }
    patiently(|| to.flush())
}

/// Some CI runners hand over a pipe that does not block.
fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(POLL),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Broken;

    impl Observer for Broken {
        fn see(&mut self, _: &[u8]) {
            panic!("a fault in the analysis");
        }

        fn end(self) {}
    }

    /// Takes a little at a time, and every other time nothing.
    #[derive(Default)]
    struct Busy {
        taken: Vec<u8>,
        is_full: bool,
    }

    impl Write for Busy {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.is_full = !self.is_full;
            if self.is_full {
                return Err(ErrorKind::WouldBlock.into());
            }
            self.taken.write(&bytes[..bytes.len().min(CHUNK_BYTES / 2)])
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn every_byte_passes_a_panicking_observer_and_a_busy_reader() {
        let bytes: Vec<u8> = (0..=255).cycle().take(3 * CHUNK_BYTES).collect();
        let mut to = Busy::default();
        relay(bytes.as_slice(), &mut to, Broken);
        assert!(to.taken == bytes);
    }
}
