//! Input that is past a limit, or hostile, gets a gap or a refusal and never a crash.

use crate::sandbox::{HAZARD, Sandbox, column};

/// The kinds of gap that a configuration gives when a balancer's subnets are `local.last`.
fn gaps(text: &str) -> Vec<String> {
    let user = "resource \"aws_subnet\" \"s\" {}\nresource \"aws_lb\" \"l\" {\n  subnets = local.last\n}\n";
    let report = Sandbox::new(&[("main.tf", text), ("user.tf", user), ("hazard.tf", HAZARD)])
        .json("check --min-confidence possible");
    assert!(
        column(&report["findings"], "/rule").contains(&"missing-policy-dependency".to_owned()),
        "the rest is still checked"
    );
    column(&report["gaps"], "/kind")
}

fn chain(length: usize, first: &str, step: &str) -> String {
    let links: String = (1..=length)
        .map(|index| {
            format!("l{index} = {}\n", step.replace('@', &format!("local.l{}", index - 1)))
        })
        .collect();
    format!("locals {{\nl0 = {first}\n{links}last = local.l{length}\n}}\n")
}

#[test]
fn long_chains_and_growing_values_stop_at_a_limit() {
    for text in [
        chain(50_000, "[]", "@"),
        chain(64, "\"ab\"", "\"${@}${@}\""),
        chain(64, "[1]", "concat(@, @)"),
        chain(64, "[1]", "[@, @]"),
        chain(8, "[1, 2, 3]", "flatten([for a in @ : [for b in @ : [for c in @ : a]]])"),
    ] {
        assert!(gaps(&text).contains(&"limit-exceeded".to_owned()), "{}", &text[..60]);
    }
}

#[test]
fn functions_that_could_make_huge_values_do_not() {
    for call in [
        "range(1e12)",
        "format(\"%999999999999s\", 1)",
        "indent(1e12, \"a\\nb\")",
        "setproduct(range(999), range(999), range(999))",
        "yamldecode(file(\"absent\"))",
    ] {
        assert!(
            !gaps(&format!("locals {{\nlast = [for x in [{call}] : aws_subnet.s.id]\n}}\n"))
                .contains(&"syntax-error".to_owned()),
            "{call}"
        );
    }
}

#[test]
fn cyclic_locals_are_a_gap() {
    assert!(
        gaps("locals {\na = local.last\nlast = local.a\n}\n")
            .contains(&"dependency-cycle".to_owned())
    );
}

#[test]
fn a_count_of_a_billion_keeps_one_instance() {
    let sandbox = Sandbox::new(&[(
        "main.tf",
        &HAZARD.replace("  role_arn", "  count = 1000000000\n  role_arn"),
    )]);
    sandbox.run("check").says(1, "more than 1000 instances");
}

#[test]
fn deep_nesting_is_not_followed() {
    for (open, close) in [
        ("[", "]"),
        ("(", ")"),
        ("{ a = ", "}"),
        ("f(", ")"),
        ("\"${", "}\""),
        ("!", ""),
        ("[", ""),
    ] {
        let kinds = gaps(&format!(
            "locals {{\nlast = {}1{}\n}}\n",
            open.repeat(5_000),
            close.repeat(5_000)
        ));
        assert!(
            kinds.iter().any(|kind| kind == "expression-not-read" || kind == "syntax-error"),
            "{open}"
        );
    }
    assert!(
        gaps(&format!("{}{}", "a {\n".repeat(5_000), "}\n".repeat(5_000)))
            .contains(&"syntax-error".to_owned())
    );
    let json = format!("{{\"locals\": {{\"a\": {}{}}}}}", "[".repeat(5_000), "]".repeat(5_000));
    Sandbox::new(&[("main.tf.json", &json)]).run("check").says(2, "nested deeper");
}

#[test]
fn an_object_with_very_many_keys_is_read() {
    let keys: String = (0..20_000).map(|index| format!("k{index} = {index}\n")).collect();
    assert_eq!(gaps(&format!("locals {{\nlast = [{{\n{keys}}}.k7]\n}}\n")), Vec::<String>::new());
}

#[test]
fn modules_that_call_themselves_or_fan_out_stop() {
    let calls = |count: usize, source: &str| {
        (0..count)
            .map(|index| format!("module \"m{index}\" {{\n  source = \"{source}\"\n}}\n"))
            .collect::<String>()
    };
    Sandbox::new(&[("a/main.tf", &calls(1, "../b")), ("b/main.tf", &calls(1, "../a"))])
        .run("check")
        .says(0, "calls a module that it is inside");
    let sandbox = Sandbox::new(&[]);
    (0..12).for_each(|level| {
        sandbox.write(&format!("l{level}/main.tf"), calls(10, &format!("../l{}", level + 1)))
    });
    assert!(column(&sandbox.json("check")["gaps"], "/kind").contains(&"limit-exceeded".to_owned()));
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let sandbox = Sandbox::new(&[("main.tf", HAZARD)]);
    for (name, size) in [("big.tf", 9 << 20), ("plan.json", 2 << 30)] {
        std::fs::File::create(sandbox.path(name)).unwrap().set_len(size).unwrap();
    }
    sandbox.run("check").says(2, "larger than the limit of 8 MiB");
    sandbox.run("check --plan plan.json").says(2, "larger than the limit of 1024 MiB");
}

#[test]
fn a_large_file_is_read_unless_it_needs_salvage() {
    let padding = "# padding\n".repeat(110_000);
    let run = |text: &str| Sandbox::new(&[("main.tf", &format!("{text}{padding}"))]).run("check");
    run(HAZARD).says(1, "Found 1 error");
    run(&format!("# tfsnag:ignore-file missing-policy-dependency\n{HAZARD}"))
        .says(0, "1 suppressed");
    run("locals {\n  a =\n}\n").says(2, "past the limit of 1 MiB");
}

#[test]
fn counts_that_multiply_stop_at_a_limit() {
    let subnets = "resource \"aws_subnet\" \"many\" {\ncount = 1000\n}\nlocals {\nlast = aws_subnet.many[*].id\n}\n";
    for users in [
        "resource \"aws_lb\" \"many\" {\ncount = 1000\nsubnets = local.last\n}\n",
        "resource \"aws_db_subnet_group\" \"g\" {\nsubnet_ids = local.last\n}\n\
        resource \"aws_db_instance\" \"many\" {\ncount = 1000\ndb_subnet_group_name = aws_db_subnet_group.g.name\n}\n",
    ] {
        assert_eq!(gaps(&format!("{subnets}{users}")), ["limit-exceeded"], "{users}");
    }
}

#[cfg(unix)]
#[test]
fn odd_files_are_reported_and_never_waited_for_or_shown() {
    use std::os::unix::fs::symlink;
    let sandbox = Sandbox::new(&[("ok.tf", HAZARD), ("secret", "hunter2 = = 1")]);
    assert!(
        std::process::Command::new("mkfifo")
            .arg(sandbox.path("main.tf"))
            .status()
            .unwrap()
            .success()
    );
    for (target, name) in
        [("loop.tf", "loop.tf"), (".", "again"), ("absent", "broken.tf"), ("secret", "leak.tf")]
    {
        symlink(target, sandbox.path(name)).unwrap();
    }
    let run = sandbox.run("check");
    run.says(2, "main.tf:1:1: cannot read this file: it is not a regular file")
        .says(2, "loop.tf")
        .says(2, "broken.tf")
        .says(2, "Found 1 error");
    assert!(!run.stderr.contains("hunter2"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is() {
    let sandbox = Sandbox::new(&[("main.tf", HAZARD)]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = sandbox.command(&["check"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
    let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    assert_eq!(sandbox.command(&["check"]).stdout(full).output().unwrap().status.code(), Some(2));
    sandbox.run("check --output json=/dev/full").says(2, "No space left").says(2, "Found 1 error");
}
