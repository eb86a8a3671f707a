//! What the text and Markdown reports show in full, in a line, and as a count.

use crate::sandbox::{HAZARD, Sandbox};

/// Subnets that are each held by a balancer of their own: a note for each.
fn notes(count: usize) -> String {
    let note = |index| {
        format!(
            "resource \"aws_subnet\" \"s{index}\" {{}}\n\
             resource \"aws_lb\" \"l{index}\" {{ subnets = [aws_subnet.s{index}.id] }}\n"
        )
    };
    (0..count).map(note).collect()
}

const WARNING: &str = r#"
resource "aws_security_group" "g" { name = "g" }
resource "aws_instance" "i" { security_groups = ["g"] }
"#;

#[test]
fn errors_come_first_and_then_warnings() {
    let sandbox = Sandbox::new(&[("a.tf", &notes(1)), ("b.tf", WARNING), ("c.tf", HAZARD)]);
    for format in ["text", "markdown"] {
        let text = sandbox.run(&format!("check --format {format}")).stdout;
        let places = ["missing-policy-dependency", "hidden-network-dependency", "subnet-in-use"]
            .map(|rule| text.find(rule).unwrap());
        assert!(places.is_sorted(), "{text}");
    }
}

#[test]
fn after_three_findings_of_a_rule_the_rest_take_a_line_each() {
    let sandbox = Sandbox::new(&[]);
    for root in ["a", "b", "c", "d", "e"] {
        sandbox.write(&format!("{root}/main.tf"), HAZARD);
    }
    let text = sandbox.run("check").stdout;
    assert_eq!(text.matches("1. Add `depends_on`").count(), 3, "{text}");
    assert_eq!(text.matches("main.tf:7:3: error[").count(), 2, "{text}");
    let page = sandbox.run("check --format markdown").stdout;
    assert_eq!([page.matches("### error").count(), page.matches("- **error**").count()], [3, 2]);
}

#[test]
fn more_than_five_notes_fold_until_they_are_asked_for() {
    let listed = |sandbox: &Sandbox, flags: &str| {
        sandbox.run(format!("check {flags}").trim()).stdout.matches("holds network").count()
    };
    assert_eq!(listed(&Sandbox::new(&[("main.tf", &notes(5))]), ""), 5);
    let sandbox = Sandbox::new(&[("main.tf", &notes(6))]);
    sandbox.run("check").says(0, "note[subnet-in-use] 6 notes (--show-notes)");
    for (flags, expected) in [
        ("", 0),
        ("--format markdown", 0),
        ("--show-notes", 6),
        ("--show-notes --format markdown", 6),
        ("--select subnet-in-use", 6),
        ("--fail-on note", 6),
        ("--format concise", 6),
        ("--format json", 6),
        ("--format github", 6),
    ] {
        assert_eq!(listed(&sandbox, flags), expected, "{flags}");
    }
}

#[test]
fn functions_that_one_edit_of_a_module_cures_are_one_cause() {
    let (role, cluster) = HAZARD.split_at(HAZARD.find("resource \"aws_eks").unwrap());
    let sandbox = Sandbox::new(&[]);
    sandbox.write(
        "role/main.tf",
        format!("{role}output \"arn\" {{\n value = aws_iam_role.r.arn\n}}\n"),
    );
    for name in ["x", "y", "z"] {
        let cluster = cluster.replace("\"c\"", &format!("\"{name}\""));
        let cluster = cluster.replace("aws_iam_role.r", &format!("module.{name}"));
        sandbox.write(
            &format!("{name}.tf"),
            format!("module \"{name}\" {{ source = \"./role\" }}\n{cluster}"),
        );
    }
    let run = sandbox.run("check");
    run.says(1, "The same goes for aws_eks_cluster.y and aws_eks_cluster.z").says(1, "3 errors");
    assert_eq!(run.stdout.matches("error[").count(), 1, "{}", run.stdout);
}

#[test]
fn a_subnets_note_leaves_out_holders_that_are_replaced_with_it() {
    let nodes = "resource \"aws_eks_node_group\" \"n\" { subnet_ids = [aws_subnet.s0.id] }\n";
    let sandbox = Sandbox::new(&[("main.tf", &(notes(1) + nodes))]);
    sandbox.run("check").says(0, "holds network interfaces of aws_lb.l0\n");
    sandbox.write("main.tf", format!("resource \"aws_subnet\" \"s0\" {{}}\n{nodes}"));
    sandbox.run("check").says(0, "Nothing found");
}
