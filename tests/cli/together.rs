//! Plans and states that are checked together, and joined by id.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, as_saved, column};

const BLOCKED: [&str; 1] = ["error subnet-in-use aws_subnet.a"];
const NONE: [&str; 0] = [];

fn change(address: &str, action: &str, before: Value, after: Value) -> Value {
    let actions: Vec<&str> = action.split(',').collect();
    let change = json!({ "actions": actions, "before": before, "after": after });
    json!({ "address": address, "change": change })
}

fn plan(changes: &[Value]) -> String {
    json!({ "format_version": "1.2", "resource_changes": changes }).to_string()
}

fn state(objects: &[(&str, &str, Value)]) -> String {
    let resource = |(mode, address, attributes): &(&str, &str, Value)| {
        let (type_name, name) = address.split_once('.').unwrap();
        let instances = json!([{ "attributes": attributes }]);
        json!({ "mode": mode, "type": type_name, "name": name, "instances": instances })
    };
    let resources: Vec<Value> = objects.iter().map(resource).collect();
    json!({ "version": 4, "lineage": "l", "serial": 1, "resources": resources }).to_string()
}

fn balancer(subnet: &str) -> Value {
    json!({ "id": "lb", "subnets": [subnet], "password": "SECRET" })
}

fn subnet_delete() -> String {
    plan(&[
        change("aws_subnet.a", "delete", json!({ "id": "subnet-0000000a" }), Value::Null),
        change("aws_vpc.main", "no-op", json!({ "id": "vpc-1" }), json!({ "id": "vpc-1" })),
    ])
}

fn sandbox() -> Sandbox {
    let app = state(&[("managed", "aws_lb.web", balancer("subnet-0000000a"))]);
    Sandbox::new(&[("net/plan.json", &subnet_delete()), ("app/terraform.tfstate", &app)])
}

#[test]
fn another_state_holds_by_id_however_it_is_saved_and_shows_no_secret() {
    let sandbox = sandbox();
    let check = "check --plan net/plan.json --other-state app/terraform.tfstate";
    for text in as_saved(&sandbox.read("app/terraform.tfstate")) {
        sandbox.write("app/terraform.tfstate", text);
        assert_eq!(sandbox.findings(check), BLOCKED);
    }
    let finding = &sandbox.json(check)["findings"][0];
    assert_eq!(column(&finding["related"], "/root"), ["app"]);
    assert_eq!(finding["ways"][0]["title"], "Free it in app first, and delete it afterwards.");
    for format in ["text", "json", "sarif", "markdown"] {
        assert!(!sandbox.run(&format!("{check} --format {format}")).stdout.contains("SECRET"));
    }
}

#[test]
fn a_data_source_or_another_id_holds_nothing() {
    let sandbox = sandbox();
    let objects = [
        ("data", "aws_lb.web", balancer("subnet-0000000a")),
        ("managed", "aws_lb.web", balancer("subnet-0000000b")),
    ];
    sandbox.write("app/terraform.tfstate", state(&objects));
    assert_eq!(sandbox.findings("check --plan net/plan.json --other-state app"), NONE);
}

#[test]
fn the_holders_own_plan_decides_between_an_error_and_an_order() {
    let sandbox = sandbox();
    let (old, new) = (balancer("subnet-0000000a"), balancer("subnet-0000000b"));
    let order = ["note subnet-in-use aws_subnet.a"];
    for (action, after, wanted) in [
        ("no-op", &old, BLOCKED),
        ("update", &old, BLOCKED),
        ("delete,create", &old, BLOCKED),
        ("forget", &Value::Null, BLOCKED),
        ("update", &new, order),
        ("delete", &Value::Null, order),
    ] {
        sandbox.write(
            "app/plan.json",
            plan(&[change("aws_lb.web", action, old.clone(), after.clone())]),
        );
        // A plan knows more than the state that it was made from.
        for more in ["", " --other-state app"] {
            let check = format!("check --plan app/plan.json --plan net/plan.json{more}");
            assert_eq!(sandbox.findings(&check), wanted, "{action}{more}");
        }
    }
    sandbox.run("check --plan net/plan.json --plan app/plan.json").says(0, "apply app first");
}

#[test]
fn a_state_counts_once_and_never_against_its_own_plan() {
    let sandbox = sandbox();
    sandbox.write("copies/app.json", sandbox.read("app/terraform.tfstate"));
    let report = sandbox
        .json("check --plan net/plan.json --other-state app --other-state . --other-state app");
    assert_eq!(column(&report["findings"][0]["related"], "/address"), ["aws_lb.web"]);
    assert_eq!(report["gaps"], json!([]));

    let subnet = ("managed", "aws_subnet.a", json!({ "id": "subnet-0000000a" }));
    sandbox.write(
        "net/terraform.tfstate",
        state(&[subnet, ("managed", "aws_lb.gone", balancer("subnet-0000000a"))]),
    );
    assert_eq!(sandbox.findings("check --plan net/plan.json --other-state net"), NONE);
}

#[test]
fn a_name_holds_only_within_its_account_and_a_carrier_passes_the_hold_on() {
    let arn = |account: &str, rest: &str| format!("arn:aws:rds:eu-west-1:{account}:{rest}");
    let group = json!({
        "id": "main",
        "name": "main",
        "arn": arn("1", "subgrp:main"),
        "subnet_ids": ["subnet-0000000a"],
    });
    let sandbox = sandbox();
    sandbox.write("states/groups.tfstate", state(&[("managed", "aws_db_subnet_group.g", group)]));
    for (account, wanted) in [("1", &BLOCKED[..]), ("2", &NONE[..])] {
        let database =
            json!({ "id": "db", "arn": arn(account, "db:db"), "db_subnet_group_name": "main" });
        sandbox.write("states/db.tfstate", state(&[("managed", "aws_db_instance.db", database)]));
        assert_eq!(sandbox.findings("check --plan net/plan.json --other-state states"), wanted);
    }
}

#[test]
fn any_kind_that_can_be_held_is_joined_and_no_way_replaces_a_store() {
    let arn = "arn:aws:acm:eu-west-1:1:certificate/c";
    let sandbox = sandbox();
    let certificate =
        change("aws_acm_certificate.c", "delete", json!({ "id": arn, "arn": arn }), Value::Null);
    sandbox.write("dns/plan.json", plan(&[certificate]));
    sandbox.write(
        "app/terraform.tfstate",
        state(&[
            ("managed", "aws_lb_listener.l", json!({ "id": "l", "certificate_arn": arn })),
            ("managed", "aws_instance.i", json!({ "id": "i-1", "subnet_id": "subnet-0000000a" })),
        ]),
    );
    assert_eq!(
        sandbox.findings("check --plan dns/plan.json --other-state app"),
        ["error in-use-replacement aws_acm_certificate.c"]
    );
    let check = "check --plan net/plan.json --other-state app";
    assert_eq!(column(&sandbox.json(check)["findings"][0]["ways"], "/kind"), ["keep"]);
    sandbox.run(&format!("{check} --format json")).says(1, "apply app without it");
}

#[test]
fn a_state_that_cannot_be_used_is_never_clean() {
    let sandbox = sandbox();
    sandbox.write("broken/a.tfstate", "{ \"SECRET\": ");
    sandbox.write("unrelated/package.json", "{}");
    sandbox.write("bare/README.md", "");
    for (path, message) in [
        ("absent.tfstate", "cannot use absent.tfstate"),
        ("broken", "cannot use broken/a.tfstate"),
        ("unrelated", "there is no state in unrelated"),
        ("bare", "there is no state in bare"),
        ("net/plan.json", "cannot use net/plan.json"),
    ] {
        let run = sandbox.run(&format!("check --plan net/plan.json --other-state {path}"));
        assert!(!run.says(2, message).stderr.contains("SECRET"));
    }
    sandbox.run("check --other-state app").says(2, "add --plan or --state");
}

#[test]
fn thousands_of_states_are_read_and_too_many_are_refused() {
    let sandbox = sandbox();
    let other =
        state(&[("managed", "aws_lb.other", json!({ "id": "o", "subnets": ["subnet-b"] }))]);
    for number in 0..2_000 {
        sandbox.write(&format!("app/{number}.tfstate"), &other);
    }
    assert_eq!(sandbox.findings("check --plan net/plan.json --other-state app"), BLOCKED);
    for number in 2_000..10_001 {
        sandbox.write(&format!("app/{number}.tfstate"), "{}");
    }
    sandbox.run("check --plan net/plan.json --other-state app").says(2, "limit of 10000 files");
}

#[cfg(feature = "live")]
#[test]
fn aws_confirms_another_roots_holder_and_no_command_deletes_it() {
    use crate::mock_aws::{MockAws, Reply, listing};

    let mut sandbox = sandbox();
    let _mock = MockAws::serve(&mut sandbox, |call, _| match &*call["Action"] {
        action @ "DescribeNetworkInterfaces" => {
            let item = "<item><networkInterfaceId>eni-00000007</networkInterfaceId>\
                        <subnetId>subnet-0000000a</subnetId><description></description>\
                        <attachment><instanceId>i-00000007</instanceId></attachment></item>";
            listing(action, "networkInterfaceSet", item, "")
        }
        _ => Reply::Fixture,
    });
    let check = "check --live --plan net/plan.json --other-state app --format json";
    // The second state has the instance, but does not show where it is.
    for subnet in [json!("subnet-0000000a"), Value::Null] {
        let instance = json!({ "id": "i-00000007", "subnet_id": subnet });
        sandbox.write("app/terraform.tfstate", state(&[("managed", "aws_instance.i", instance)]));
        let run = sandbox.run(check);
        assert_eq!(column(&run.json()["findings"], "/live/blockers/0"), ["eni-00000007"]);
        assert!(!run.says(1, "aws_instance.i in app").stdout.contains("terminate-instances"));
    }
}

#[test]
fn an_owner_does_not_hold_what_another_resource_adds_to_it() {
    let arn = |name: &str| format!("arn:aws:wafv2:us-east-1:111111111111:regional/{name}");
    let (group, list) = (arn("rulegroup/g/1"), arn("webacl/a/2"));
    let reference = json!([{ "arn": group }]);
    let rules = json!([{ "statement": [{ "rule_group_reference_statement": reference }] }]);
    let association = "aws_wafv2_web_acl_rule_group_association.x";
    let other = state(&[
        ("managed", "aws_wafv2_web_acl.a", json!({ "id": "2", "arn": list, "rule": rules })),
        ("managed", association, json!({ "web_acl_arn": list, "rule_group_reference": reference })),
    ]);
    let own = state(&[("managed", "aws_wafv2_rule_group.g", json!({ "id": "1", "arn": group }))]);
    let sandbox = Sandbox::new(&[("a/own.tfstate", &own), ("b/other.tfstate", &other)]);
    let report = sandbox.json("check --state a/own.tfstate --other-state b/other.tfstate");
    assert_eq!(column(&report["findings"][0]["related"], "/address"), [association]);
}
