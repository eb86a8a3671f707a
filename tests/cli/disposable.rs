//! Roots that are destroyed and created again unattended.

use crate::sandbox::{Sandbox, column};

const BUCKET: &str = r#"
provider "aws" {}
resource "aws_s3_bucket" "assets" {}
"#;

const SECRET: &str = r#"
resource "aws_secretsmanager_secret" "token" {
  name = "token"
}
"#;

fn findings(text: &str, flags: &str) -> Vec<String> {
    Sandbox::new(&[("main.tf", text)]).findings(&format!("check {flags}"))
}

#[test]
fn only_a_disposable_root_hears_of_contents_and_names() {
    let text = format!("{BUCKET}{SECRET}");
    assert_eq!(findings(&text, "--strict"), Vec::<String>::new());
    let sandbox = Sandbox::new(&[("main.tf", &text)]);
    let report = sandbox.json("check --disposable");
    assert_eq!(column(&report["findings"], "/severity"), ["warning", "warning"]);
    assert_eq!(column(&report["findings"], "/stops"), ["destroy", "next-apply"]);
    sandbox.run("check --disposable").says(1, "Will the destroy finish?");
    sandbox.run("check --disposable --fail-on error").says(0, "Will the next apply work?");
}

#[test]
fn settings_make_one_root_disposable() {
    let sandbox = Sandbox::new(&[
        (".tfsnag.toml", "[[roots]]\npath = \"preview\"\ndisposable = true\n"),
        ("preview/main.tf", BUCKET),
        ("production/main.tf", BUCKET),
    ]);
    assert_eq!(column(&sandbox.json("check")["findings"], "/location/path"), ["preview/main.tf"]);
}

#[test]
fn no_fix_sets_a_force_flag() {
    let sandbox = Sandbox::new(&[("main.tf", BUCKET)]);
    sandbox.run("check --disposable --fix --unsafe-fixes").says(1, "not-empty");
    assert_eq!(sandbox.read("main.tf"), BUCKET);
}

#[test]
fn a_kept_object_keeps_its_name() {
    let group = |naming: &str| {
        format!("resource \"aws_cloudwatch_log_group\" \"a\" {{\n{naming}\nskip_destroy = true\n}}")
    };
    let named = findings(&group("name = \"app\""), "--disposable");
    assert_eq!(named, ["warning name-still-taken aws_cloudwatch_log_group.a"]);
    assert_eq!(findings(&group("name_prefix = \"app\""), "--disposable"), Vec::<String>::new());
}

#[test]
fn a_skipped_delete_is_not_refused() {
    let attachment = |flag: bool| {
        format!(
            "resource \"aws_volume_attachment\" \"a\" {{\n\
             instance_id = \"i-1\"\nskip_destroy = {flag}\n}}"
        )
    };
    let deleted = findings(&attachment(false), "--disposable");
    assert_eq!(deleted, ["warning volume-still-mounted aws_volume_attachment.a"]);
    assert_eq!(findings(&attachment(true), "--disposable"), Vec::<String>::new());
}

#[test]
fn outlines_pass_on_the_flags_of_buckets_and_secrets() {
    let calls = |bucket: &str, secret: &str| {
        format!(
            r#"
            module "assets" {{
              source  = "terraform-aws-modules/s3-bucket/aws"
              version = "4.1.2"
              {bucket}
            }}
            module "token" {{
              source  = "terraform-aws-modules/secrets-manager/aws"
              version = "1.3.1"
              name    = "token"
              {secret}
            }}"#
        )
    };
    let expected = [
        "warning not-empty module.assets.aws_s3_bucket.this",
        "warning name-still-taken module.token.aws_secretsmanager_secret.this",
    ];
    assert_eq!(findings(&calls("", ""), "--disposable"), expected);
    let cured = calls("force_destroy = true", "recovery_window_in_days = 0");
    assert_eq!(findings(&cured, "--disposable --strict"), Vec::<String>::new());
}

#[test]
fn the_addons_outline_brings_karpenter() {
    let pool = |order: &str| {
        format!(
            r#"
            module "addons" {{
              source            = "aws-ia/eks-blueprints-addons/aws"
              version           = "1.16.3"
              cluster_name      = "a"
              cluster_endpoint  = "a"
              cluster_version   = "1.31"
              oidc_provider_arn = "a"
              enable_karpenter  = true
            }}
            resource "kubernetes_manifest" "pool" {{
              manifest = {{ apiVersion = "karpenter.sh/v1", kind = "NodePool" }}
              {order}
            }}"#
        )
    };
    let unordered = findings(&pool(""), "--disposable");
    assert_eq!(unordered, ["warning karpenter-ordering kubernetes_manifest.pool"]);
    let ordered = findings(&pool("depends_on = [module.addons]"), "--disposable");
    assert_eq!(ordered, Vec::<String>::new());
}

#[test]
fn a_reference_counts_at_any_depth() {
    let text = r#"
        resource "aws_wafv2_ip_set" "office" { name = "office" }
        resource "aws_wafv2_web_acl" "edge" {
          rule {
            statement {
              not_statement {
                statement {
                  ip_set_reference_statement { arn = aws_wafv2_ip_set.office.arn }
                }
              }
            }
          }
        }"#;
    let found = findings(text, "--select in-use-replacement");
    assert_eq!(found, ["note in-use-replacement aws_wafv2_ip_set.office"]);
}

#[test]
fn decoding_what_is_no_text_ends() {
    let text = r#"
        resource "aws_wafv2_ip_set" "office" { name = "office" }
        resource "aws_wafv2_web_acl" "edge" { rule_json = jsondecode([1]) }"#;
    assert_eq!(findings(text, "--select in-use-replacement"), Vec::<String>::new());
}

#[test]
fn a_library_is_judged_by_its_default_for_a_protection() {
    let library = |default: &str| {
        let text = format!(
            "variable \"on\" {{ default = {default} }}\n\
             resource \"aws_lb\" \"l\" {{ enable_deletion_protection = var.on }}\n"
        );
        findings(&text, "--disposable").len()
    };
    assert_eq!([library("true"), library("false"), library("null")], [1, 0, 0]);
}

#[test]
fn a_snapshot_name_made_of_a_required_entry_is_a_name() {
    let text = r#"
variable "items" { default = {} }
variable "defaults" { default = {} }
resource "aws_db_instance" "d" {
  for_each                  = var.items
  final_snapshot_identifier = "final-${try(each.value.name, var.defaults.name)}"
}
"#;
    assert_eq!(findings(text, "--disposable --select missing-final-snapshot").len(), 0);
}

#[test]
fn a_token_that_is_not_read_does_not_expire() {
    let tokens = |count: u8| {
        let text = format!(
            "data \"aws_eks_cluster_auth\" \"c\" {{ count = {count} }}\n\
             provider \"kubernetes\" {{ token = one(data.aws_eks_cluster_auth.c[*].token) }}\n\
             resource \"kubernetes_namespace_v1\" \"n\" {{}}\n"
        );
        findings(&text, "--disposable").len()
    };
    assert_eq!([tokens(1), tokens(0)], [1, 0]);
}

#[test]
fn a_flag_of_each_entry_is_not_overwritten_for_all() {
    let text = r#"
provider "aws" {}
resource "aws_lb" "l" {
  for_each                   = { preview = true }
  enable_deletion_protection = each.value
}
"#;
    Sandbox::new(&[("main.tf", text)]).run("check --disposable").says(1, "is computed");
}

#[test]
fn a_permission_is_taken_out_where_it_is_written() {
    let attaching = |arn: &str| {
        let text = r#"
resource "aws_cloudwatch_log_group" "job" {
  name = "/aws/lambda/job"
}
resource "aws_lambda_function" "job" {
  function_name = "job"
  role          = aws_iam_role.job.arn
}
resource "aws_iam_role" "job" {}
resource "aws_iam_policy" "logs" {
  policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "logs:*", Resource = "*" }] })
}
resource "aws_iam_role_policy_attachment" "logs" {
  role       = aws_iam_role.job.name
  policy_arn = POLICY
}
"#;
        let report = Sandbox::new(&[("main.tf", &text.replace("POLICY", arn))])
            .json("check --disposable --select log-group-recreated");
        column(&report["findings"], "/help").concat()
    };
    let own = attaching("aws_iam_policy.logs.arn");
    assert!(own.contains("out of aws_iam_policy.logs.") && !own.contains("a copy"), "{own}");
    let managed =
        attaching(r#""arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole""#);
    assert!(managed.contains("out of aws_iam_role_policy_attachment.logs."), "{managed}");
    assert!(managed.contains("attach a copy"), "{managed}");
}

/// A function whose role has these statements, and a log group of this name that it writes to.
fn logging(name: &str, statements: &str) -> Vec<String> {
    let text = format!(
        r#"
variable "prefix" {{}}
resource "aws_iam_role" "r" {{}}
resource "aws_iam_role_policy" "p" {{
  role   = aws_iam_role.r.name
  policy = jsonencode({{ Statement = [{statements}] }})
}}
resource "aws_cloudwatch_log_group" "g" {{ name = "{name}" }}
resource "aws_lambda_function" "f" {{
  role = aws_iam_role.r.arn
  logging_config {{ log_group = "{name}" }}
}}
"#
    );
    findings(&text, "--disposable --select log-group-recreated")
}

const MAY_CREATE: &str = r#"{ Effect = "Allow", Action = "logs:CreateLogGroup", Resource = "*" }"#;
const RECREATED: [&str; 1] = ["warning log-group-recreated aws_cloudwatch_log_group.g"];

#[test]
fn a_name_with_an_unknown_start_and_a_slash_is_no_arn() {
    assert_eq!(logging("${var.prefix}/app", MAY_CREATE), RECREATED);
}

#[test]
fn a_statement_says_nothing_sure_of_what_it_excepts() {
    let except = |effect: &str, group: &str| {
        let arn = format!("arn:aws:logs:*:*:log-group:{group}*");
        format!(r#"{{ Effect = "{effect}", Action = "logs:*", NotResource = "{arn}" }}"#)
    };
    assert_eq!(logging("app", &except("Allow", "app")), Vec::<String>::new());
    assert_eq!(logging("app", &except("Allow", "other")), RECREATED);
    assert_eq!(logging("app", &format!("{MAY_CREATE}, {}", except("Deny", "app"))), RECREATED);
}

#[test]
fn a_doubt_of_the_users_makes_a_stored_flag_possible() {
    let catalog = r#"version = 1
[rules."acme/queue"]
shape = "stored-flag"
severity = "warning"
summary = "It fails."
[[types.aws_sqs_queue.traits]]
name = "acme/queue"
unless = [{ path = "fifo_queue", is = true }]
doubt = "it has messages"
"#;
    let sandbox = Sandbox::new(&[
        ("main.tf", "resource \"aws_sqs_queue\" \"q\" {}\n"),
        (".tfsnag.toml", "catalogs = [\"own.toml\"]\n"),
        ("own.toml", catalog),
    ]);
    let report = sandbox.json("check --min-confidence possible");
    assert_eq!(column(&report["findings"], "/confidence"), ["possible"]);
}

#[test]
fn an_input_that_an_assumption_names_is_not_named_again() {
    let text = format!("variable \"name\" {{}}{}", SECRET.replace("\"token\"\n", "var.name\n"));
    let run = Sandbox::new(&[("main.tf", &text)]).run("check --disposable --format concise");
    run.says(1, "(assuming var.name is the same next time)");
}
