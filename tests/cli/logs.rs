//! `why` on a log, with no AWS.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, as_saved, column, repository};

const BUCKET: &str = "aws_s3_bucket.logs: Destroying... [id=shop-logs]

Error: deleting S3 Bucket (shop-logs): operation error S3: DeleteBucket, https response error \
StatusCode: 409, RequestID: 1, HostID: 2, api error BucketNotEmpty: hunter2
";

fn sample(name: &str) -> String {
    std::fs::read_to_string(repository("fixtures/logs").join(name)).unwrap()
}

fn summary(failures: &Value) -> Vec<String> {
    let of = |it: &Value| json!([it["address"], it["state"], it["code"]]).to_string();
    let mut all: Vec<String> = failures.as_array().unwrap().iter().map(of).collect();
    all.sort();
    all
}

#[test]
fn each_sample_gives_exactly_what_it_leaves_unresolved() {
    let sandbox = Sandbox::copy("fixtures/logs");
    let expected: Value = serde_json::from_str(&sandbox.read("expected.json")).unwrap();
    for (name, wanted) in expected.as_object().unwrap() {
        let run = sandbox.run(&format!("why --offline {name} --format json"));
        assert_eq!(summary(&run.json()["failures"]), summary(wanted), "{name}");
        assert_eq!(run.code, i32::from(*wanted != json!([])), "{name}");
    }
}

#[test]
fn a_failure_has_its_cause_its_ways_and_its_prevention() {
    let sandbox = Sandbox::new(&[("main.tf", "\nresource \"aws_s3_bucket\" \"logs\" {}\n")]);
    sandbox.write("apply.log", BUCKET);
    insta::assert_snapshot!("text", sandbox.run("why --offline apply.log").says(1, "").stdout);
    let markdown = sandbox.run("why --offline apply.log --format markdown");
    insta::assert_snapshot!("markdown", markdown.says(1, "").stdout);
}

#[test]
fn a_log_is_read_however_it_was_saved() {
    let sandbox = Sandbox::new(&[]);
    let log = sample("group-in-module.log");
    let clean = sandbox.pipe("why --offline -", log.as_bytes());
    for bytes in as_saved(&log) {
        sandbox.write("apply.log", bytes);
        assert_eq!(sandbox.run("why --offline apply.log").says(1, "").stdout, clean.stdout);
    }
}

#[test]
fn an_unknown_error_is_listed_with_its_code_and_no_line_is_quoted() {
    let sandbox = Sandbox::new(&[("apply.log", &BUCKET.replace("BucketNotEmpty", "BrandNew"))]);
    for format in ["text", "json", "markdown"] {
        let run = sandbox.run(&format!("why --offline apply.log --format {format}"));
        run.says(1, "BrandNew").says(1, "does not know this error");
        assert!(!run.stdout.contains("hunter2"));
    }
}

#[test]
fn a_key_stays_text() {
    let log = "aws_subnet.a[\"`<img src=x> @team\\u001b[2J\"]: Destroying... [id=\u{9b}2J]";
    let sandbox = Sandbox::new(&[("apply.log", log)]);
    let page = sandbox.run("why --offline apply.log --format markdown").stdout;
    assert!(!page.contains(['\u{9b}', '\u{1b}']));
    let heading = page.lines().find(|line| line.starts_with("###")).unwrap();
    assert!(heading.split('`').step_by(2).all(|prose| !prose.contains(['<', '@'])), "{heading}");
}

#[test]
fn what_is_no_log_is_refused() {
    let sandbox = Sandbox::new(&[("plan.json", r#"{"id": "subnet-0000000a"}"#), ("empty.log", "")]);
    sandbox.run("why plan.json").says(2, "is no log");
    sandbox.run("why empty.log").says(2, "is no log");
    sandbox.run("why missing.log").says(2, "there is no file missing.log");
    sandbox.run("why logs/missing").says(2, "no such file");
    sandbox.run("why subnet-0000000a --offline").says(2, "--offline is set");
    sandbox.write("long.log", BUCKET.repeat(2_001));
    sandbox.run("why long.log").says(2, "more than 2000 errors");
}

#[test]
fn an_error_of_no_operation_is_counted() {
    let sandbox = Sandbox::new(&[("apply.log", &sample("validation-error.log"))]);
    sandbox.run("why apply.log").says(0, "1 error that could be tied to no operation");
}

const EMR: &str = r#"resource "aws_security_group" "app" {}
resource "aws_emr_cluster" "c" {
  ec2_attributes {
    emr_managed_master_security_group = aws_security_group.app.id
    emr_managed_slave_security_group  = aws_security_group.other.id
  }
}
resource "aws_security_group" "other" {}
"#;

#[test]
fn the_checkout_adds_the_line_and_the_finding_that_predicted_it() {
    let log = sample("plain-crlf.log");
    let sandbox = Sandbox::new(&[("data/main.tf", EMR), ("apply.log", &log)]);
    let failures = sandbox.json("why --offline apply.log")["failures"].take();
    assert_eq!(failures[0]["location"], json!({ "path": "data/main.tf", "line": 1 }));
    assert_eq!(column(&failures, "/finding/rule"), ["emr-revoke-rules"]);
    sandbox.run("why --offline apply.log").says(1, "predicted by emr-revoke-rules at data/main.tf");

    // With two roots that declare it, only a unit's name tells whose it is.
    sandbox.write("copy/main.tf", EMR);
    assert_eq!(sandbox.json("why --offline apply.log")["failures"][0]["location"], Value::Null);
    sandbox.write("apply.log", format!("Ran Apply for dir: `copy` workspace: `default`\n{log}"));
    sandbox.run("why --offline apply.log").says(1, "source: copy/main.tf:1");
}

#[test]
fn a_units_name_does_not_lead_out_of_the_repository() {
    let outside = Sandbox::new(&[("main.tf", EMR)]);
    let heading = format!("Ran Apply for dir: `{}` workspace: `w`\n", outside.path("").display());
    let sandbox = Sandbox::new(&[("apply.log", &(heading + &sample("plain-crlf.log")))]);
    assert_eq!(sandbox.json("why --offline apply.log")["failures"][0]["location"], Value::Null);
}

#[test]
fn a_code_is_explained_by_its_rules() {
    let sandbox = Sandbox::new(&[]);
    let run = sandbox.run("explain DependencyViolation");
    run.says(0, "subnet-in-use").says(0, "security-group-in-use").says(0, "emr-revoke-rules");
    sandbox.run("explain entityalreadyexists").says(0, "name-clash");
    sandbox.run("explain NoSuchCode").says(2, "NoSuchCode");
}
