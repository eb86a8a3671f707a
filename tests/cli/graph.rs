//! `tfsnag graph`.

use serde_json::json;

use crate::sandbox::{HAZARD, Sandbox};

#[test]
fn a_path_names_its_references_or_says_that_there_is_none() {
    let sandbox = Sandbox::new(&[("main.tf", HAZARD)]);
    sandbox
        .run("graph --path aws_iam_role.r aws_eks_cluster.c")
        .says(0, "  aws_eks_cluster.c\n  -> aws_iam_role.r  (main.tf:7)");
    sandbox
        .run("graph --path aws_eks_cluster.c aws_iam_role_policy_attachment.g")
        .says(0, "either can be destroyed first");
    assert_eq!(
        sandbox.json("graph --path aws_eks_cluster.c aws_iam_role_policy_attachment.g")["ordered"],
        false
    );
    sandbox.run("graph --path aws_eks_cluster.c aws_vpc.x").says(2, "aws_vpc.x is not declared");
    assert_eq!(
        sandbox.json("graph --around aws_eks_cluster.c")["nodes"],
        json!(["aws_eks_cluster.c", "aws_iam_role.r"])
    );
}

#[test]
fn a_schedule_marks_its_blocked_steps_in_every_format() {
    let sandbox = Sandbox::copy("fixtures/plans/modules-sg-rename");
    let drawings = ["text", "json", "dot", "mermaid"]
        .map(|format| sandbox.run(&format!("graph --plan plan.json --format {format}")).stdout);
    insta::assert_snapshot!(drawings.join("\n"));
}
