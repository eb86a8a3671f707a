//! What `--base auto` adds to the hook, on a harmless edit of one file of a git checkout.

use std::fs;
use std::path::Path;

use crate::measure::{command, side_by_side};
use crate::{Result, TFSNAG};

/// The file is edited for the run, and then put back.
pub fn compare(file: &Path) -> Result {
    let file = file.canonicalize()?;
    let top = file.ancestors().find(|dir| dir.join(".git").exists()).ok_or("no repository")?;
    let mut commands = ["check --touched", "check --touched --base auto"].map(|arguments| {
        let mut hook = command(TFSNAG, top, arguments);
        hook.arg(&file);
        hook
    });
    let text = fs::read_to_string(&file)?;
    fs::write(&file, format!("{text}\nlocals {{ benchmark = 1 }}\n"))?;
    let costs = side_by_side(&mut commands);
    fs::write(&file, text)?;
    let [without, with] = costs?[..] else { return Err("expected two costs".into()) };
    println!("{}", file.display());
    println!("  --touched             {without}");
    println!("  --touched --base auto {with} {:9.2} x", with.milliseconds / without.milliseconds);
    Ok(())
}
