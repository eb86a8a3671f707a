//! What is printed for a holder is the least step that frees the target, and does no harm.

use serde_json::{Value, json};

use super::{INTERFACES, aws, interface, interfaces, plan, verified, with_interfaces};
use crate::mock_aws::Reply;
use crate::sandbox::column;

const ON_A_HOST: &str = "<attachment><instanceId>i-00000007</instanceId></attachment>";

fn groups(ids: &[&str]) -> String {
    let items: String =
        ids.iter().map(|id| format!("<item><groupId>{id}</groupId></item>")).collect();
    format!("<groupSet>{items}</groupSet>")
}

/// The blocker that one interface makes for a target.
fn blocker_of(target: &str, description: &str, more: &str) -> Value {
    let item = interface("eni-00000001", description, more);
    let (sandbox, _mock) = with_interfaces(move |_, _| interfaces(&item, ""));
    let report = sandbox.json(&format!("why {target}"));
    let blockers = report["targets"][0]["blockers"].as_array().unwrap();
    blockers.iter().find(|it| it["id"] == "eni-00000001").unwrap().clone()
}

fn first_command(blocker: &Value) -> &str {
    blocker["commands"][0].as_str().unwrap()
}

#[test]
fn the_look_ahead_names_and_gives_no_command() {
    let (sandbox, _mock) = aws(|_, _| Reply::Fixture);
    let run = sandbox.run("why subnet-0000000b");
    run.says(0, "clear").says(0, "control plane of the EKS cluster prod");
    assert!(!run.stdout.contains("--region") && !run.stdout.contains("kubectl"));
    let next = sandbox.json("why subnet-0000000b")["next"][0]["blockers"].take();
    assert!(column(&next, "/commands/0").iter().all(|command| command == "-"));
}

#[test]
fn a_spare_group_is_taken_off_and_its_owner_stays() {
    let two = groups(&["sg-0000000a", "sg-0000000b"]);
    let cluster = blocker_of("sg-0000000a", "Amazon EKS prod", &two);
    assert!(first_command(&cluster).starts_with("aws eks describe-cluster --name prod"));
    assert!(cluster["reason"].as_str().unwrap().starts_with("Take the group out"));

    let instance = blocker_of("sg-0000000a", "", &(two.clone() + ON_A_HOST));
    assert!(first_command(&instance).contains(r#"eni-00000001 --groups '["sg-0000000b"]'"#));
    // An interface cannot lose all of its groups.
    let emptied = blocker_of("sg-0000000a sg-0000000b", "", &(two + ON_A_HOST));
    assert!(first_command(&emptied).starts_with("aws ec2 describe-instances"));
}

#[test]
fn a_gateway_is_freed_of_an_address_and_not_of_an_instance() {
    let public = "<vpcId>vpc-0000000a</vpcId><association><publicIp>192.0.2.1</publicIp>\
                  </association>";
    let instance = blocker_of("igw-0000000a", "", &format!("{public}{ON_A_HOST}"));
    assert!(instance["reason"].as_str().unwrap().contains("Disassociate the address"));
    assert!(first_command(&instance).starts_with("aws ec2 describe-instances"));
}

#[test]
fn a_function_keeps_its_other_subnets() {
    let (sandbox, _mock) = aws(|call, _| match call["Action"].as_str() {
        INTERFACES => {
            let more = groups(&["sg-0000000c"]);
            interfaces(&interface("eni-00000001", "AWS Lambda VPC ENI-f", &more), "")
        }
        "ListFunctions" => {
            let network = json!({
                "SubnetIds": ["subnet-0000000a", "subnet-0000000b"],
                "SecurityGroupIds": ["sg-0000000c"],
                "Ipv6AllowedForDualStack": true,
            });
            let function =
                json!({ "FunctionName": "f", "Version": "$LATEST", "VpcConfig": network });
            Reply::With(200, json!({ "Functions": [function] }).to_string())
        }
        _ => Reply::Fixture,
    });
    let left = concat!(
        r#"--vpc-config '{"Ipv6AllowedForDualStack":true,"SecurityGroupIds":["sg-0000000c"],"#,
        r#""SubnetIds":["subnet-0000000b"]}'"#
    );
    sandbox.run("why subnet-0000000a").says(1, left);
    let both = sandbox.run("why subnet-0000000a subnet-0000000b");
    assert!(!both.says(1, "get-function-configuration").stdout.contains("update-function"));
}

#[test]
fn another_accounts_interface_gets_no_command_and_no_address() {
    let item = interface("eni-00000001", "Amazon EKS prod", "<ownerId>999999999999</ownerId>");
    let (sandbox, _mock) = with_interfaces(move |_, _| interfaces(&item, ""));
    let attributes =
        json!({ "id": "prod", "arn": "arn:aws:eks:eu-west-1:123456789012:cluster/prod" });
    let cluster = json!({
        "mode": "managed",
        "type": "aws_eks_cluster",
        "name": "ours",
        "instances": [{ "attributes": attributes }],
    });
    let state = json!({ "version": 4, "lineage": "x", "resources": [cluster] });
    sandbox.write("state.json", state.to_string());
    let report = sandbox.json("why subnet-0000000a --state state.json");
    let blocker = &report["targets"][0]["blockers"][0];
    assert_eq!((&blocker["commands"], &blocker["address"]), (&json!([]), &Value::Null));
    assert_eq!(blocker["account"], "999999999999");
    sandbox.run("why subnet-0000000a").says(1, "Only account 999999999999 can change it");
}

#[test]
fn a_task_is_blamed_for_its_interface_and_a_host_for_its_trunk() {
    let description = "arn:aws:ecs:eu-west-1:123456789012:attachment/1b4e28ba";
    let service =
        json!({ "id": "api", "network_configuration": [{ "subnets": ["subnet-0000000a"] }] });
    assert_eq!(
        verified(
            &[("aws_ecs_service.api", "no-op", service)],
            interface("eni-00000001", description, ON_A_HOST)
        ),
        json!([["error", "certain", ["eni-00000001"]]])
    );
    let trunk = format!("<interfaceType>trunk</interfaceType>{ON_A_HOST}");
    assert_eq!(blocker_of("subnet-0000000a", description, &trunk)["owner"], "i-00000007");
}

#[test]
fn before_an_apply_the_first_way_is_to_ask_the_owner_of_an_unknown_holder() {
    let instance = interface("eni-00000001", "", ON_A_HOST);
    let (sandbox, _mock) = with_interfaces(move |_, _| interfaces(&instance, ""));
    let subnet = ("aws_subnet.a", "delete", json!({ "id": "subnet-0000000a" }));
    sandbox.write("plan.json", plan(&[subnet]));
    let finding = &sandbox.json("check --live --plan plan.json")["findings"][0];
    assert!(finding["message"].as_str().unwrap().ends_with("none of the given plans or states"));
    assert_eq!(column(&finding["ways"], "/kind"), ["ask-owner", "release"]);
}

#[test]
fn the_provider_sweeps_a_detached_database_interface() {
    let detached = interface("eni-00000001", "RDSNetworkInterface", "<status>available</status>");
    assert_eq!(verified(&[], detached), json!([]));
}
