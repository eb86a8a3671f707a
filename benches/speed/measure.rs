//! The wall time and peak memory of a process.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Cost {
    pub milliseconds: f64,
    pub mebibytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:9.1} ms {:5.0} MiB", self.milliseconds, self.mebibytes)
    }
}

pub fn command(program: impl AsRef<Path>, dir: &Path, arguments: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command
        .current_dir(dir)
        .args(arguments.split_whitespace())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

/// Another build of tfsnag to run beside this one.
pub fn earlier_binary() -> Option<PathBuf> {
    std::env::var_os("TFSNAG_EARLIER").map(PathBuf::from)
}

pub fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) * percent / 100]
}

/// The median of each command. They take turns, so that a busy moment costs all alike. Each gets
/// 21 runs, or as many as fit in 20 seconds.
pub fn side_by_side(commands: &mut [Command]) -> Result<Vec<Cost>> {
    let mut runs = vec![(Vec::new(), Vec::new(), Duration::ZERO); commands.len()];
    for _ in 0..21 {
        for (command, (times, sizes, spent)) in
            commands.iter_mut().zip(&mut runs).filter(|(_, run)| run.2.as_secs() < 20)
        {
            let start = Instant::now();
            let used = command.spawn().map_err(|error| format!("{command:?}: {error}"))?.wait4()?;
            used.status.code().ok_or_else(|| format!("{command:?} was killed"))?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
            sizes.push(used.rusage.maxrss as f64 / f64::from(1 << 20));
            *spent += start.elapsed();
        }
    }
    Ok(runs
        .iter_mut()
        .map(|(times, sizes, _)| Cost {
            milliseconds: percentile(times, 50),
            mebibytes: percentile(sizes, 50),
        })
        .collect())
}
