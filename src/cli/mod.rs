//! The command line.

mod arguments;
mod check;
mod defaults;
mod explain;
mod fixing;
mod graph;
#[cfg_attr(not(feature = "live"), path = "offline.rs")]
mod online;
mod plans;
mod scope;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::arguments::{Arguments, Command};
use self::terminal::Terminal;
use crate::limits;

/// More threads than this only contend, and each has a large stack.
const THREADS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Clean,
    Findings,
    /// The job could not be done in full.
    Incomplete,
}

/// Runs tfsnag with these arguments, of which the first is the program's name.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(
                if error.use_stderr() { Exit::Incomplete } else { Exit::Clean } as u8
            );
        }
    };
    let wanted = std::env::var("RAYON_NUM_THREADS")
        .ok()
        .and_then(|count| count.parse().ok())
        .filter(|&count| count > 0);
    let threads = wanted
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
        .min(THREADS);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(limits::STACK_BYTES)
        .build();
    let outcome = pool
        .map_err(|error| format!("cannot start threads: {error}"))
        .and_then(|pool| pool.install(|| dispatch(arguments)));
    let exit = outcome.unwrap_or_else(|message| {
        terminal::say(&format!("error: {message}"));
        Exit::Incomplete
    });
    ExitCode::from(exit as u8)
}

fn dispatch(arguments: Arguments) -> Result<Exit, String> {
    let terminal = Terminal::new(arguments.color)?;
    match arguments.command {
        Command::Check(check) => check::run(&terminal, &check),
        Command::Why(why) => online::why(&terminal, &why),
        Command::Graph(graph) => graph::run(&terminal, &graph),
        Command::Explain(explain) => explain::run(&terminal, &explain),
        Command::Lsp { .. } => match crate::lsp::serve() {
            Ok(is_shut_down) => Ok(if is_shut_down { Exit::Clean } else { Exit::Findings }),
            Err(error) => Err(format!("cannot talk to the editor: {error}")),
        },
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "tfsnag", &mut script);
            terminal.print(&String::from_utf8_lossy(&script)).map(|()| Exit::Clean)
        }
    }
}
