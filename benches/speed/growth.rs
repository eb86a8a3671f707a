//! Inputs on which work could grow with the square of their size.

use std::fs;
use std::io::BufReader;
use std::path::Path;
use std::process::{Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::json;

use crate::measure::{command, side_by_side};
use crate::{Result, TFSNAG};

/// `@` is a number.
const LOOKUP: &str = r#"
resource "aws_security_group" "g@" {
  name = "${var.env}-@-${var.team}"
}
data "aws_security_group" "g@" {
  name = "${var.env}-@-${var.team}"
}
resource "aws_lb" "l@" {
  security_groups = [data.aws_security_group.g@.id]
}
"#;

const HAZARD: &str = r#"
resource "aws_iam_role" "r@" {}
resource "aws_iam_role_policy_attachment" "g@" {
  role       = aws_iam_role.r@.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
}
resource "aws_eks_cluster" "c@" {
  role_arn = aws_iam_role.r@.arn
}
"#;

/// This takes the place of the `depends_on` that a fix adds.
const OVERRIDE: &str = "resource \"aws_eks_cluster\" \"c@\" {\n  depends_on = []\n}\n";

fn repeated(text: &str, times: usize) -> String {
    (0..times).map(|number| text.replace('@', &number.to_string())).collect()
}

/// Four blocks with the same keys, each of which depends on those before it.
fn write_state(dir: &Path, keys: usize) -> Result {
    let types = ["aws_vpc", "aws_subnet", "aws_security_group", "aws_instance"];
    let block = |(position, type_name): (usize, &&str)| {
        let earlier: Vec<String> = types[..position].iter().map(|it| format!("{it}.x")).collect();
        let instance = |key| {
            let attributes = json!({
                "id": format!("{type_name}-{key}"),
                "subnet_id": format!("aws_subnet-{key}"),
                "vpc_id": format!("aws_vpc-{key}"),
            });
            let key = format!("k{key}");
            json!({ "index_key": key, "attributes": attributes, "dependencies": earlier })
        };
        let instances: Vec<_> = (0..keys).map(instance).collect();
        json!({ "mode": "managed", "type": type_name, "name": "x", "instances": instances })
    };
    let blocks: Vec<_> = types.iter().enumerate().map(block).collect();
    let state = json!({ "version": 4, "lineage": "bench", "resources": blocks });
    Ok(fs::write(dir.join("state.json"), state.to_string())?)
}

fn write_lookups(dir: &Path, groups: usize) -> Result {
    let inputs = "variable \"env\" {}\nvariable \"team\" {}\n".to_owned();
    Ok(fs::write(dir.join("main.tf"), inputs + &repeated(LOOKUP, groups))?)
}

fn write_hazards(dir: &Path, hazards: usize) -> Result {
    Ok(fs::write(dir.join("main.tf"), repeated(HAZARD, hazards))?)
}

fn write_refused_fixes(dir: &Path, hazards: usize) -> Result {
    write_hazards(dir, hazards)?;
    Ok(fs::write(dir.join("override.tf"), repeated(OVERRIDE, hazards))?)
}

struct Shape {
    name: &'static str,
    size: usize,
    generate: fn(&Path, usize) -> Result,
    /// For tfsnag. Without any, this program plays an editor.
    arguments: Option<&'static str>,
}

const SHAPES: [Shape; 4] = [
    Shape {
        name: "keys in each of four blocks, drawn",
        size: 250,
        generate: write_state,
        arguments: Some("graph --state state.json"),
    },
    Shape {
        name: "groups, each looked up by a name with unknown parts",
        size: 200,
        generate: write_lookups,
        arguments: Some("check --select all"),
    },
    Shape {
        name: "fixes that are refused",
        size: 100,
        generate: write_refused_fixes,
        arguments: Some("check --fix"),
    },
    Shape {
        name: "findings in a selection, for code actions",
        size: 50,
        generate: write_hazards,
        arguments: None,
    },
];

pub fn all() -> Result {
    let this = std::env::current_exe()?;
    for Shape { name, size, generate, arguments } in SHAPES {
        let (small, large) = (tempfile::tempdir()?, tempfile::tempdir()?);
        generate(small.path(), size)?;
        generate(large.path(), 10 * size)?;
        let mut commands = [&small, &large].map(|dir| match arguments {
            Some(arguments) => command(TFSNAG, dir.path(), arguments),
            None => command(&this, dir.path(), "code-actions"),
        });
        let costs = side_by_side(&mut commands)?;
        let time = costs[1].milliseconds / costs[0].milliseconds;
        let memory = costs[1].mebibytes / costs[0].mebibytes;
        println!("{size} and {} {name}\n  {}", 10 * size, costs[0]);
        println!("  {}   {time:.1} x the time, {memory:.1} x the memory", costs[1]);
    }
    Ok(())
}

/// Opens `main.tf` in the language server, and asks for the code actions of all of it.
pub fn code_actions() -> Result {
    let path = Path::new("main.tf").canonicalize()?;
    let uri = url::Url::from_file_path(&path).map_err(|()| "not a file")?;
    let text = fs::read_to_string(&path)?;
    let [start, end] = [0, text.lines().count()].map(|it| json!({ "line": it, "character": 0 }));
    let literals = json!({ "codeActionKind": { "valueSet": ["quickfix"] } });
    let client =
        json!({ "textDocument": { "codeAction": { "codeActionLiteralSupport": literals } } });
    let document = json!({ "uri": uri, "languageId": "terraform", "version": 0, "text": text });
    let selection = json!({
        "textDocument": { "uri": uri },
        "range": { "start": start, "end": end },
        "context": { "diagnostics": [] },
    });
    let messages: [Message; 3] = [
        Request::new(1.into(), "initialize".into(), json!({ "capabilities": client })).into(),
        Notification::new("textDocument/didOpen".into(), json!({ "textDocument": document }))
            .into(),
        Request::new(2.into(), "textDocument/codeAction".into(), selection).into(),
    ];

    let mut server =
        Command::new(TFSNAG).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = server.stdin.take().ok_or("no input")?;
    let mut output = BufReader::new(server.stdout.take().ok_or("no output")?);
    messages.iter().try_for_each(|message| message.write(&mut input))?;
    drop(input);
    while Message::read(&mut output)?.is_some() {}
    Ok(server.wait().map(drop)?)
}
