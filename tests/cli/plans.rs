//! Plans and states as users bring them.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, as_saved, column};

const FORMATS: [&str; 8] =
    ["text", "concise", "json", "sarif", "github", "gitlab", "junit", "markdown"];

fn blocked() -> Sandbox {
    Sandbox::copy("fixtures/plans/elb-subnet-shrink")
}

#[test]
fn a_plan_is_read_from_standard_input_however_it_is_encoded() {
    let sandbox = blocked();
    for bytes in as_saved(&sandbox.read("plan.json")) {
        sandbox.pipe("check --plan -", &bytes).says(1, "error[subnet-in-use]");
    }
    sandbox
        .pipe("check --plan -", b"PK\x03\x04\xff\xfe")
        .says(2, "binary plan")
        .says(2, "terraform show -json");
}

#[test]
fn a_plain_delete_asks_for_the_state_only_without_source() {
    let asks = |arguments: &str| {
        column(&blocked().json(arguments)["findings"], "/help")
            .iter()
            .any(|help| help.contains("pass --state"))
    };
    assert!(asks("check --plan plan.json"));
    assert!(!asks("check --plan plan.json source"));
}

#[test]
fn a_file_is_no_source_of_a_plan() {
    blocked().run("check --plan plan.json plan.json").says(2, "plan.json is a file");
}

#[test]
fn an_errored_plan_is_never_clean() {
    let sandbox = Sandbox::new(&[("plan.json", r#"{"format_version": "1.2", "errored": true}"#)]);
    for format in FORMATS {
        let run = sandbox.run(&format!("check --plan plan.json --format {format}"));
        assert!(
            run.says(2, "a plan that failed").stdout.contains("plan that failed")
                || format == "concise",
            "{format}"
        );
    }
}

#[test]
fn source_is_used_only_if_it_is_the_plans() {
    let sandbox = blocked();
    let paths = |arguments: &str| column(&sandbox.json(arguments)["findings"], "/location/path");
    assert!(paths("check --plan plan.json source").iter().all(|path| path.starts_with("source/")));
    sandbox.write("main.tf", "resource \"aws_vpc\" \"other\" {}\n");
    assert!(paths("check --plan plan.json").iter().all(|path| path == "-"));
    sandbox
        .run("check --plan plan.json .")
        .says(2, "is not the source of plan.json")
        .says(2, "error[subnet-in-use]");
    sandbox.write("source/plan.json", sandbox.read("plan.json"));
    assert!(paths("check --plan source/plan.json").iter().all(|path| path.starts_with("source/")));
}

#[test]
fn several_plans_are_checked_also_when_one_is_broken() {
    let sandbox = blocked();
    ["a", "b"]
        .iter()
        .for_each(|dir| sandbox.write(&format!("{dir}/plan.json"), sandbox.read("plan.json")));
    let run =
        sandbox.run("check --plan a/plan.json --plan absent.json --plan b/plan.json --format json");
    let report = run.says(2, "cannot use absent.json").json();
    let errors: Value = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["severity"] == "error")
        .cloned()
        .collect();
    assert_eq!(column(&errors, "/resources/0/root"), ["a", "b"]);
}

#[test]
fn a_state_alone_is_checked_for_its_destroy() {
    let sandbox = Sandbox::copy("fixtures/plans/emr-destroy");
    let plan: Value = serde_json::from_str(&sandbox.read("plan.json")).unwrap();
    sandbox.write("state.json", plan["prior_state"].to_string());
    let findings = sandbox.findings("check --state state.json");
    assert!(
        findings.iter().any(|it| it.starts_with("error emr-revoke-rules"))
            && findings == sandbox.findings("check --plan plan.json")
    );
}

/// Gives every string of a plan that is not an address, an id or a keyword a mark.
fn mark_values(value: &mut Value, is_data: bool) {
    match value {
        Value::String(text)
            if is_data && !text.starts_with("subnet-") && !text.starts_with("sg-") =>
        {
            *text += "hunter2"
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mark_values(item, is_data)),
        Value::Object(entries) => {
            let holds_data = |key: &str| {
                is_data
                    || ["before", "after", "constant_value", "default", "value", "tags"]
                        .contains(&key)
            };
            let is_resource = entries.contains_key("address");
            entries.iter_mut().for_each(|(key, item)| {
                mark_values(item, holds_data(key) || (is_resource && key == "values"))
            });
        }
        _ => {}
    }
}

#[test]
fn no_value_of_a_plan_reaches_any_output() {
    for case in ["elb-subnet-shrink", "emr-destroy", "rds-subnet-group-shrink", "database-destroy"]
    {
        let sandbox = Sandbox::copy(&format!("fixtures/plans/{case}"));
        let mut plan: Value = serde_json::from_str(&sandbox.read("plan.json")).unwrap();
        mark_values(&mut plan, false);
        plan["variables"]["password"] = json!({ "value": "hunter2" });
        sandbox.write("plan.json", plan.to_string());
        let outputs = FORMATS.map(|format| format!(" --output {format}={format}.out")).concat();
        let run = sandbox
            .run(&format!("check --plan plan.json --extend-select all --min-confidence possible --show-gaps{outputs}"));
        assert_eq!(run.code, 1, "{case}");
        for text in FORMATS
            .map(|format| sandbox.read(&format!("{format}.out")))
            .into_iter()
            .chain([run.stderr, sandbox.run("graph --plan plan.json").stdout])
        {
            assert!(!text.contains("hunter2"), "{text}");
        }
    }
}
