//! The output formats, baselines, and the samples of what users keep or parse.

use serde_json::Value;

use crate::sandbox::{HAZARD, Sandbox, as_saved, repository};

const FORMATS: [&str; 8] =
    ["text", "concise", "json", "sarif", "github", "gitlab", "junit", "markdown"];

#[test]
fn each_format_of_a_blocked_delete() {
    let sandbox = Sandbox::copy("fixtures/plans/modules-sg-rename");
    for format in FORMATS {
        let mut text = sandbox
            .run(&format!(
                "check --plan plan.json source --select security-group-in-use --format {format}"
            ))
            .stdout;
        if format == "sarif" {
            let mut log: Value = serde_json::from_str(&text).unwrap();
            assert!(
                log["runs"][0]["tool"]["driver"]["rules"][0]["help"]["markdown"]
                    .as_str()
                    .unwrap()
                    .contains("## Example")
            );
            log["runs"][0]["tool"].take();
            text = serde_json::to_string_pretty(&log).unwrap();
        }
        insta::assert_snapshot!(format, text);
    }
}

#[test]
fn text_from_the_input_does_nothing_in_any_format() {
    let sandbox = Sandbox::copy("fixtures/plans/modules-sg-rename");
    let key = r#"\\u001b[2J\\n::error::x %0A <b>&``` \u009b\u202e](http://x)"#;
    sandbox.write(
        "plan.json",
        sandbox.read("plan.json").replace(r#"\"api\""#, &format!(r#"\"{key}\""#)),
    );
    sandbox.write("odd/::a,b\u{1b}.tf", HAZARD.replace("r.arn", "r.arn # \u{1b}[2J\u{202e}"));
    for arguments in ["--plan plan.json", "odd"] {
        for format in FORMATS {
            let run = sandbox.run(&format!("check {arguments} --format {format}"));
            let text = run.says(1, "").stdout.clone() + &run.stderr;
            assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']), "{format}: {text}");
            assert!(
                !text.lines().any(|line| line.trim_start().starts_with("::error::")),
                "{format}: {text}"
            );
            assert!(format != "junit" || !text.contains("<b>"), "{text}");
        }
    }
    sandbox.run("check odd --format github").says(1, "file=odd/%3A%3Aa%2Cb\\u{1b}.tf,line=7");
}

#[test]
fn a_baseline_survives_moved_lines_and_reports_stale_entries() {
    let sandbox = Sandbox::new(&[("a/main.tf", HAZARD), ("b/main.tf", HAZARD)]);
    sandbox.run("check --write-baseline known.json").says(0, "Wrote 2 findings");
    sandbox.write("a/main.tf", "");
    sandbox.write("a/moved.tf", format!("\n\n{HAZARD}"));
    for bytes in as_saved(&sandbox.read("known.json")) {
        sandbox.write("saved.json", bytes);
        assert_eq!(
            sandbox.run("check --baseline saved.json").says(0, "2 in the baseline").stderr,
            ""
        );
    }
    assert_eq!(sandbox.run("check a --baseline known.json").stderr, "");
    sandbox.write("b/main.tf", HAZARD.replace("\"c\"", "\"d\""));
    sandbox
        .run("check --baseline known.json")
        .says(1, "stale baseline entry: missing-policy-dependency on aws_eks_cluster.c in b");
    sandbox.write(
        "newer.json",
        sandbox.read("known.json").replace("\"version\": 1", "\"version\": 2"),
    );
    sandbox.run("check --baseline newer.json").says(2, "baseline version 2");
    sandbox.write("b/main.tf", "{");
    let known = sandbox.read("known.json");
    sandbox.run("check --write-baseline known.json").says(2, "was not written");
    assert_eq!(sandbox.read("known.json"), known);
}

/// Everything in `old` is still in `new`, with the same value unless it is prose.
#[track_caller]
pub fn assert_still_has(old: &Value, new: &Value, path: &str) {
    let prose = ["message", "help", "reason", "description", "title", "snippet", "prevention"];
    let is_prose = prose.iter().any(|name| path.ends_with(name));
    match old {
        // Advice may change, so only the form of the first way is held.
        Value::Array(_) if path.ends_with("steps") || path.ends_with("cautions") => {
            assert!(new.is_array(), "{path}")
        }
        Value::Array(ways) if path.ends_with("ways") && !ways.is_empty() => {
            assert_still_has(&ways[0], &new[0], &format!("{path}[0]"))
        }
        Value::Object(fields) => fields.iter().for_each(|(name, value)| {
            assert_still_has(
                value,
                new.get(name).unwrap_or_else(|| panic!("{path}.{name} is gone")),
                &format!("{path}.{name}"),
            )
        }),
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
            assert_still_has(item, &new[index], &format!("{path}[{index}]"))
        }),
        Value::String(_) if is_prose => assert!(new.is_string(), "{path}"),
        _ => assert_eq!(old, new, "{path}"),
    }
}

pub fn released(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repository("fixtures/formats/v1").join(name)).unwrap())
        .unwrap()
}

/// `fixtures/formats/v1` holds what version 1 of each format wrote or read. It must never change.
#[test]
fn what_users_stored_and_parse_keeps_working() {
    let sandbox = Sandbox::copy("fixtures/formats/v1");
    assert_still_has(&released("check.json"), &sandbox.json("check"), "check");
    assert_still_has(&released("graph.json"), &sandbox.json("graph envs/prod"), "graph");
    let report = sandbox.json("check --baseline baseline.json");
    assert_eq!(
        (&report["findings"], &report["summary"]["stale"]),
        (&Value::Array(Vec::new()), &0.into())
    );
    let planned = Sandbox::copy("fixtures/plans/modules-sg-rename");
    planned.write("baseline.json", released("plan-baseline.json").to_string());
    planned.run("check --plan plan.json --baseline baseline.json").says(0, "in the baseline");
}

/// `fixtures/formats/v1-additions` holds the keys and documents that version 1 has gained.
#[test]
fn edits_roots_and_logs_keep_their_settings_and_their_json() {
    let mut sandbox = Sandbox::copy("fixtures/formats/v1-additions");
    sandbox.variables.push(("PATH", std::env::var("PATH").unwrap()));
    sandbox.git("init");
    sandbox.commit();
    sandbox.write("network/main.tf", sandbox.read("network/main.tf").replace(".1.0/", ".2.0/"));
    for (sample, arguments) in [
        ("check.json", "check --base auto"),
        ("roots.json", "graph --roots"),
        ("steps.json", "graph network --base auto"),
        ("why.json", "why apply.log --offline"),
    ] {
        let old: Value = serde_json::from_str(&sandbox.read(sample)).unwrap();
        assert_still_has(&old, &sandbox.json(arguments), sample);
    }
}
