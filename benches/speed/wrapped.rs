//! What `tfsnag run` adds to a command that prints a great deal.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;

use crate::measure::{command, side_by_side};
use crate::{Result, TFSNAG};

const LINES: usize = 500_000;

/// The coloured output of a destroy: for each subnet, its plan and four lines of progress.
fn write_log(out: &mut impl Write) -> Result {
    const LINES_EACH: usize = 10;
    for index in 0..LINES / LINES_EACH {
        let address = format!("module.network[\"zone-{index}\"].aws_subnet.private[0]");
        let id = format!("subnet-{index:017x}");
        writeln!(out, "\x1b[1m  # {address}\x1b[0m will be \x1b[1m\x1b[31mdestroyed\x1b[0m")?;
        for name in ["id", "availability_zone", "cidr_block", "owner_id", "vpc_id"] {
            let null = "\x1b[90m-> null\x1b[0m\x1b[0m";
            writeln!(out, "      \x1b[31m-\x1b[0m\x1b[0m {name:32} = \"{id}\" {null}")?;
        }
        for step in [
            format!("Destroying... [id={id}]"),
            format!("Still destroying... [id={id}, 00m10s elapsed]"),
            format!("Still destroying... [id={id}, 00m20s elapsed]"),
            "Destruction complete after 21s".to_owned(),
        ] {
            writeln!(out, "\x1b[0m\x1b[1m{address}: {step}\x1b[0m\x1b[0m")?;
        }
    }
    Ok(out.flush()?)
}

pub fn pass_through() -> Result {
    let dir = tempfile::tempdir()?;
    write_log(&mut BufWriter::new(File::create(dir.path().join("apply.log"))?))?;
    let shell = |script: &str| -> Command {
        let mut shell = command("sh", dir.path(), "-c");
        shell.args([script, TFSNAG]);
        shell
    };
    let costs = side_by_side(&mut [
        shell("cat apply.log | cat"),
        shell("\"$0\" run --offline -- cat apply.log | cat"),
    ])?;
    println!("{LINES} lines through a pipe       {}", costs[0]);
    println!("{LINES} lines through tfsnag run   {}", costs[1]);
    Ok(())
}
