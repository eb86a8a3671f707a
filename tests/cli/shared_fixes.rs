//! A fix is safe for everyone who reads its file. `tests/e2e/test_shared_fixes.py` tries the same
//! on generated repositories.

use std::fs;

use crate::sandbox::{HAZARD, Sandbox};

/// The hazard in a module whose grant depends on what the caller passes.
pub fn worker() -> String {
    HAZARD.replace("  role       =", "  depends_on = [var.log]\n  role       =")
        + "variable \"log\" {}\noutput \"name\" { value = aws_eks_cluster.c.name }\n"
}

pub const PLAIN_CALLER: &str = "module \"m\" {\n  source = \"../m\"\n  log = 1\n}\n";

/// With the fix, the cluster would wait for this group, which waits for the cluster.
pub const CIRCULAR_CALLER: &str = r#"module "m" {
  source = "../m"
  log    = t.group.id
}
resource "t" "group" { name = module.m.name }
"#;

/// Runs tfsnag in a directory, and gives all that it printed.
fn run_in(sandbox: &Sandbox, dir: &str, arguments: &[&str]) -> String {
    let output = sandbox.command(arguments).current_dir(sandbox.path(dir)).output().unwrap();
    String::from_utf8([output.stderr, output.stdout].concat()).unwrap()
}

#[test]
fn a_cycle_in_any_other_root_refuses_a_fix() {
    let computed = CIRCULAR_CALLER.replace("\"../m\"", "local.m") + "locals { m = \"../m\" }\n";
    for (caller, settings) in
        [(CIRCULAR_CALLER, ""), (CIRCULAR_CALLER, "exclude = [\"b\"]"), (&computed, "")]
    {
        let sandbox = Sandbox::new(&[
            (".tfsnag.toml", settings),
            ("m/main.tf", &worker()),
            ("a/main.tf", PLAIN_CALLER),
            ("b/main.tf", caller),
        ]);
        let said = run_in(&sandbox, "a", &["check", "--fix", "--unsafe-fixes"]);
        assert!(said.contains("would make a cycle in the root `b`"), "{said}");
        assert!(!said.contains("fixable"), "{said}");
        assert_eq!(sandbox.read("m/main.tf"), worker());
        assert!(sandbox.json("check a")["findings"][0]["fix"].is_null());

        fs::remove_dir_all(sandbox.path("b")).unwrap();
        let said = run_in(&sandbox, "a", &["check", "--fix"]);
        assert!(said.contains("in aws_eks_cluster.c of ../m/main.tf"), "{said}");
    }
}

#[cfg(unix)]
#[test]
fn a_linked_file_gets_only_names_that_every_root_declares() {
    let (role, rest) = HAZARD.split_at(HAZARD.find("resource \"aws_iam_role_policy").unwrap());
    let (grant, cluster) = rest.split_at(rest.find("resource \"aws_eks").unwrap());
    let shared = format!("{role}{cluster}");
    let sandbox = Sandbox::new(&[
        ("reused/eks.tf", &shared),
        ("dev/iam.tf", grant),
        ("prod/iam.tf", &grant.replace("\"g\"", "\"other\"")),
    ]);
    for root in ["dev", "prod"] {
        std::os::unix::fs::symlink("../reused/eks.tf", sandbox.path(root).join("eks.tf")).unwrap();
    }
    let refusal =
        "the root `prod` reads that file too, and has no aws_iam_role_policy_attachment.g";
    sandbox.run("check --fix").says(1, refusal);
    sandbox.run("check --fix dev").says(1, refusal);
    assert_eq!(sandbox.read("reused/eks.tf"), shared);
}

#[test]
fn a_fix_is_as_unsafe_as_it_is_for_any_root() {
    let (grants, cluster) = HAZARD.split_at(HAZARD.find("resource \"aws_eks").unwrap());
    let module = format!("{grants}output \"arn\" {{\n  value = aws_iam_role.r.arn\n}}\n");
    let plain = "module \"role\" { source = \"../role\" }\n".to_owned()
        + &cluster.replace("aws_iam_role.r", "module.role");
    let creates_first = "module \"role\" { source = \"../role\" }\nresource \"t\" \"user\" {\n  \
                         role = module.role.arn\n  lifecycle { create_before_destroy = true }\n}\n";
    let sandbox = Sandbox::new(&[
        ("role/main.tf", &module),
        ("a/main.tf", &plain),
        ("b/main.tf", creates_first),
    ]);
    sandbox.run("check --fix a").says(1, "--unsafe-fixes");
    assert_eq!(sandbox.read("role/main.tf"), module);
    let fix = sandbox.json("check a")["findings"][0]["fix"].take();
    assert_eq!(fix["safe"], false);
    assert!(fix["caution"].as_str().unwrap().starts_with("in the root `b` this spreads"));

    sandbox.write("b/main.tf", &plain);
    sandbox.run("check --fix a").says(0, "in output \"arn\" of role/main.tf");
}

#[test]
fn no_fix_touches_a_file_that_is_not_the_repositorys_own() {
    for (dir, reason) in [
        ("outside", "../outside/main.tf is outside the repository"),
        ("repo/vendor/m", "vendor/m/main.tf is under `exclude`"),
        ("repo/submodule", "submodule/main.tf is in another repository"),
        ("repo/node_modules/m", "node_modules/m/main.tf is a downloaded copy"),
    ] {
        let file = format!("{dir}/main.tf");
        let sandbox = Sandbox::new(&[
            ("repo/.git/HEAD", ""),
            ("repo/submodule/.git", ""),
            ("repo/.tfsnag.toml", "exclude = [\"vendor\"]"),
            ("repo/main.tf", &format!("module \"m\" {{ source = \"../{dir}\" }}\n")),
            (&file, HAZARD),
        ]);
        let said = run_in(&sandbox, "repo", &["check", "--fix"]);
        assert!(said.contains(reason), "{said}");
        assert_eq!(sandbox.read(&file), HAZARD);
    }
}

#[test]
fn code_for_terraform_0_11_is_offered_no_fix() {
    let quoted = HAZARD
        .replace("= aws_iam_role.r.name", "= \"${aws_iam_role.r.name}\"")
        .replace("= aws_iam_role.r.arn", "= \"${aws_iam_role.r.arn}\"");
    let required = |version| format!("terraform {{ required_version = \"{version}\" }}\n");
    for (text, is_fixed) in [
        (quoted.clone(), false),
        (required("~> 0.11.14") + &quoted, false),
        (required(">= 1.0") + &quoted, true),
        (format!("locals {{ a = aws_iam_role.r.id }}\n{quoted}"), true),
    ] {
        let sandbox = Sandbox::new(&[("main.tf", &text)]);
        assert_eq!(sandbox.run("check").stdout.contains("fixable"), is_fixed, "{text}");
        sandbox.run("check --fix");
        assert_eq!(sandbox.read("main.tf") != text, is_fixed, "{text}");
    }
}
