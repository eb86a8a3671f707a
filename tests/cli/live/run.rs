//! What `tfsnag run` learns from AWS while a delete is stuck.

use serde_json::json;

use super::{INTERFACES, aws, interface, interfaces, with_interfaces};
use crate::mock_aws::Reply;
use crate::run::{STUCK, Wrapped};
use crate::sandbox::Sandbox;

const SOON: &[&str] = &["--interval", "1"];

#[test]
fn the_holder_is_named_once_and_again_when_the_answer_changes() {
    let (sandbox, mock) = with_interfaces(|_, earlier| {
        let domain = if earlier < 2 { "ES first" } else { "ES second" };
        interfaces(&interface("eni-00000001", domain, ""), "")
    });
    let mut wrapped = Wrapped::start(&sandbox, SOON, &format!("{STUCK}; read line; :"));
    wrapped.wait_for("OpenSearch domain second");
    let (code, _, errors) = wrapped.finish();
    assert_eq!((code, errors.matches("OpenSearch domain first").count()), (0, 1));
    let is_read =
        |action: &str| ["Describe", "Get", "List"].iter().any(|it| action.starts_with(it));
    assert!(mock.calls().iter().all(|call| is_read(&call["Action"])));
}

#[test]
fn a_healthy_run_is_silent_and_asks_nothing() {
    let (sandbox, mock) = aws(|_, _| Reply::Fixture);
    let script = format!(
        "{}; sleep 1; echo 'aws_subnet.a: Destruction complete after 51s'",
        STUCK.replace("01m10s", "00m50s")
    );
    assert_eq!(Wrapped::start(&sandbox, &[], &script).finish().2, "");
    assert!(mock.calls().is_empty());
}

#[test]
fn a_holder_that_the_same_run_is_deleting_is_no_news() {
    let (sandbox, _mock) = with_interfaces(|_, earlier| {
        let mut items = interface("eni-00000001", "Amazon EKS prod", "");
        if earlier > 0 {
            items += &interface("eni-00000002", "ES logs", "");
        }
        interfaces(&items, "")
    });
    let script =
        format!("echo 'aws_eks_cluster.a: Destroying... [id=prod]'; {STUCK}; read line; :");
    let mut wrapped = Wrapped::start(&sandbox, SOON, &script);
    wrapped.wait_for("OpenSearch domain logs");
    assert!(!wrapped.finish().2.contains("prod"));
}

#[test]
fn the_time_to_wait_can_be_changed_and_passes_without_a_line() {
    let (sandbox, _mock) = aws(|_, _| Reply::Fixture);
    let script = "echo 'aws_subnet.a: Destroying... [id=subnet-0000000a]'; read line; :";
    let mut wrapped = Wrapped::start(&sandbox, &["--after", "1"], script);
    wrapped.wait_for("subnet-0000000a: act.");
    assert_eq!(wrapped.finish().0, 0);
}

#[test]
fn the_lack_of_credentials_is_mentioned_once() {
    let sandbox = Sandbox::new(&[]);
    let script = format!("{STUCK}; read line; exit 1");
    let mut wrapped = Wrapped::start(&sandbox, &["--region", "eu-west-1"], &script);
    wrapped.wait_for("no AWS credentials");
    let (code, _, errors) = wrapped.finish();
    assert_eq!((code, errors.matches("no AWS credentials").count()), (1, 1));
    assert_eq!(errors.matches("interface is still in the subnet").count(), 2);
}

#[test]
fn a_stalled_question_holds_up_nothing() {
    let (sandbox, mock) = with_interfaces(|_, _| Reply::Stall);
    let script = format!("{STUCK}; read line; seq 200000");
    let wrapped = Wrapped::start(&sandbox, &["--timeout", "3600"], &script);
    while !mock.calls().iter().any(|call| call["Action"] == INTERFACES) {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let (code, output, _) = wrapped.finish();
    assert!(code == 0 && output.ends_with(b"\n200000\n"));
}

#[test]
fn a_local_state_gives_addresses_and_a_torn_one_does_no_harm() {
    let domain = |name: &str| {
        let attributes =
            json!({ "id": format!("arn:aws:es:eu-west-1:123456789012:domain/{name}") });
        let instances = json!([{ "attributes": attributes }]);
        json!({ "mode": "managed", "type": "aws_opensearch_domain", "name": name, "instances": instances })
    };
    // A state may still list what has been deleted, so only AWS says who holds it.
    let resources = [domain("logs"), domain("gone")];
    let state = json!({ "version": 4, "lineage": "x", "resources": resources }).to_string();
    for (text, wanted) in
        [(&state[..], "aws_opensearch_domain.logs"), (&state[..40], "domain logs")]
    {
        let (sandbox, _mock) =
            with_interfaces(|_, _| interfaces(&interface("eni-00000001", "ES logs", ""), ""));
        sandbox.write("terraform.tfstate", text);
        let mut wrapped = Wrapped::start(&sandbox, &[], &format!("{STUCK}; read line; :"));
        wrapped.wait_for(wanted);
        assert!(!wrapped.finish().2.contains("gone"));
        assert_eq!(sandbox.read("terraform.tfstate"), text);
    }
}
