//! Deletes that do not do what they seem to: skipped, forgotten, or different by provider version.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column};

const NOTHING: [&str; 0] = [];

/// A block `x` of a state, which depends on the blocks `x` of the given types.
fn stored(type_name: &str, attributes: Value, after: &[&str]) -> Value {
    let dependencies: Vec<String> = after.iter().map(|it| format!("{it}.x")).collect();
    let instance = json!({ "attributes": attributes, "dependencies": dependencies });
    json!({ "mode": "managed", "type": type_name, "name": "x", "instances": [instance] })
}

fn with_state(resources: &[Value]) -> Sandbox {
    let state = json!({ "version": 4, "lineage": "l", "resources": resources });
    Sandbox::new(&[("state.json", &state.to_string())])
}

fn destroy(resources: &[Value]) -> Vec<String> {
    with_state(resources).findings("check --state state.json")
}

fn subnet() -> Value {
    stored("aws_subnet", json!({ "id": "subnet-1" }), &[])
}

fn function(is_kept: bool) -> Value {
    let network = json!([{ "subnet_ids": ["subnet-1"] }]);
    let attributes = json!({ "id": "f", "skip_destroy": is_kept, "vpc_config": network });
    stored("aws_lambda_function", attributes, &["aws_subnet"])
}

#[test]
fn what_a_delete_keeps_still_holds() {
    let blocked = ["error subnet-in-use aws_subnet.x"];
    assert!(!destroy(&[subnet(), function(false)]).contains(&blocked[0].to_owned()));
    assert_eq!(destroy(&[subnet(), function(true)]), blocked);
    with_state(&[subnet(), function(true)])
        .run("check --state state.json")
        .says(1, "by its `skip_destroy`");

    let attributes = json!({ "id": "i-1", "subnet_id": "subnet-1" });
    let mut instance = stored("aws_instance", attributes, &["aws_subnet"]);
    assert_eq!(destroy(&[subnet(), instance.clone()]), NOTHING);
    instance["instances"][0]["skip_destroy"] = json!(true);
    assert_eq!(destroy(&[subnet(), instance]), blocked);

    let certificate = stored("aws_acm_certificate", json!({ "id": "arn:c", "arn": "arn:c" }), &[]);
    for (is_kept, count) in [(false, 0), (true, 1)] {
        let viewer = json!([{ "acm_certificate_arn": "arn:c" }]);
        let attributes = json!({ "retain_on_delete": is_kept, "viewer_certificate": viewer });
        let holder = stored("aws_cloudfront_distribution", attributes, &["aws_acm_certificate"]);
        assert_eq!(destroy(&[certificate.clone(), holder]).len(), count);
    }
}

#[test]
fn a_delete_that_is_skipped_cannot_fail() {
    let mut table =
        stored("aws_dynamodb_table", json!({ "deletion_protection_enabled": true }), &[]);
    assert_eq!(destroy(&[table.clone()]), ["error deletion-protected aws_dynamodb_table.x"]);
    table["instances"][0]["skip_destroy"] = json!(true);
    assert_eq!(destroy(&[table]), NOTHING);
}

#[test]
fn source_says_that_a_kept_holder_blocks_even_a_full_destroy() {
    let text = "resource \"aws_subnet\" \"s\" {}\nresource \"aws_instance\" \"i\" {\n  \
                subnet_id = aws_subnet.s.id\n  lifecycle { destroy = false }\n}\n";
    let finding = Sandbox::new(&[("main.tofu", text)]).json("check")["findings"][0].take();
    assert_eq!(finding["severity"], "note");
    assert!(column(&finding["related"], "/message")[0].contains("even a full destroy hangs"));
    assert!(!finding["help"].as_str().unwrap().contains("A full destroy is safe"));
}

#[test]
fn a_forgotten_subnet_holds_its_vpc() {
    let change = |address: &str, action: &str, before: Value| json!({ "address": address, "change": { "actions": [action], "before": before } });
    let with_subnet = |action| {
        let changes = [
            change("aws_vpc.v", "delete", json!({ "id": "vpc-1" })),
            change("aws_subnet.s", action, json!({ "id": "subnet-1", "vpc_id": "vpc-1" })),
        ];
        let plan = json!({ "format_version": "1.2", "resource_changes": changes });
        Sandbox::new(&[("plan.json", &plan.to_string())])
    };
    let check = "check --plan plan.json";
    assert_eq!(with_subnet("delete").findings(check), NOTHING);
    assert_eq!(with_subnet("forget").findings(check), ["error vpc-in-use aws_vpc.v"]);
    let ways = with_subnet("forget").json(check)["findings"][0]["ways"].take();
    assert_eq!(column(&ways, "/kind"), ["keep", "delete-too"]);
    with_subnet("archive").run(check).says(1, "an action that this tfsnag does not know");
}

#[test]
fn a_stored_timeout_is_the_time_that_a_delete_hangs() {
    for (timeouts, time) in [
        (json!(null), "20 minutes"),
        (json!({ "delete": "1h5m" }), "65 minutes"),
        (json!({ "delete": "3h" }), "3 hours"),
        (json!({ "delete": "90s" }), "90 seconds"),
    ] {
        let subnet = stored("aws_subnet", json!({ "id": "subnet-1", "timeouts": timeouts }), &[]);
        let report = with_state(&[subnet, function(true)]).json("check --state state.json");
        let message = &column(&report["findings"], "/message")[0];
        assert!(message.contains(&format!("retries for {time}, then")), "{message}");
    }
}

#[test]
fn an_instant_fleet_cannot_be_deleted_without_its_instances() {
    let fleet = |terminates: bool| {
        stored(
            "aws_ec2_fleet",
            json!({ "type": "instant", "terminate_instances": terminates }),
            &[],
        )
    };
    assert_eq!(destroy(&[fleet(false)]), ["error spot-fleet-orphan-instances aws_ec2_fleet.x"]);
    assert_eq!(destroy(&[fleet(true)]), NOTHING);
}

#[test]
fn some_provider_versions_terminate_a_protected_instance() {
    let instance = stored("aws_instance", json!({ "disable_api_termination": true }), &[]);
    let sandbox = with_state(&[instance]);
    sandbox.write("main.tf", "resource \"aws_instance\" \"x\" {}\n");
    for (version, count) in [("4.15.1", 1), ("4.16.0", 0), ("6.7.0", 0), ("6.8.0", 1)] {
        let provider = "provider \"registry.terraform.io/hashicorp/aws\"";
        sandbox.write(".terraform.lock.hcl", format!("{provider} {{ version = \"{version}\" }}\n"));
        assert_eq!(sandbox.findings("check --state state.json .").len(), count, "{version}");
    }
}

#[test]
fn the_arguments_of_older_providers_hold_too() {
    for (target, holder, argument) in [
        ("aws_batch_compute_environment", "aws_batch_job_queue", "compute_environments"),
        ("aws_ecs_capacity_provider", "aws_ecs_cluster", "capacity_providers"),
    ] {
        let text = format!(
            "resource \"{target}\" \"x\" {{}}\n\
             resource \"{holder}\" \"x\" {{ {argument} = [{target}.x.arn] }}\n"
        );
        let findings = Sandbox::new(&[("main.tf", &text)]).findings("check --select all");
        assert_eq!(findings, [format!("note in-use-replacement {target}.x")]);
    }

    // Provider 4 also copies into the cluster what a separate resource gives it.
    let providers = json!(["p"]);
    let cluster = json!({ "id": "arn:c", "name": "c", "capacity_providers": providers });
    let list = json!({ "cluster_name": "c", "capacity_providers": providers });
    let both = ["aws_ecs_cluster", "aws_ecs_capacity_provider"];
    let resources = [
        stored("aws_ecs_capacity_provider", json!({ "id": "arn:p", "name": "p" }), &[]),
        stored("aws_ecs_cluster", cluster, &[]),
        stored("aws_ecs_cluster_capacity_providers", list, &both),
    ];
    assert_eq!(destroy(&resources), NOTHING);
}
