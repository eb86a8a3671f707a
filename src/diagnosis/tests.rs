use super::*;
use crate::log;

/// The diagnosis of a log with one operation, which fails with this error if there is one.
fn diagnose(start: &str, error: &str) -> Diagnosis {
    let error = if error.is_empty() { String::new() } else { format!("Error: {error}") };
    let mut unresolved = log::read(&format!("{start}\n{error}\n")).unresolved;
    assert_eq!(unresolved.len(), 1, "{start} {error}");
    Diagnosis::of(unresolved.remove(0))
}

fn deleting(type_name: &str) -> String {
    format!("{type_name}.a: Destroying... [id=x1]")
}

/// The type, the provider's words for it, the error, and the rule.
const DELETES: &str = "\
aws_subnet|EC2 Subnet|DependencyViolation: no|subnet-in-use
aws_security_group|Security Group|DependencyViolation: no|security-group-in-use
aws_security_group|ENIs using Security Group|AuthFailure: detaching RDS ENI|security-group-in-use
aws_internet_gateway|EC2 Internet Gateway|DependencyViolation: no|missing-gateway-dependency
aws_vpc|EC2 VPC|DependencyViolation: no|vpc-in-use
aws_s3_bucket|S3 Bucket|BucketNotEmpty: no|not-empty
aws_ecr_repository|ECR Repository|RepositoryNotEmptyException: no|not-empty
aws_route53_zone|Route53 Hosted Zone|HostedZoneNotEmpty: no|not-empty
aws_backup_vault|Backup Vault|InvalidRequestException: no|not-empty
aws_athena_workgroup|Athena WorkGroup|InvalidRequestException: no|not-empty
aws_service_discovery_service|Service Discovery Service|ResourceInUse: no|not-empty
aws_cloudwatch_event_rule|EventBridge Rule|ValidationException: has targets|not-empty
aws_iam_policy|IAM Policy|DeleteConflict: no|still-attached
aws_iam_group|IAM Group|DeleteConflict: no|still-attached
aws_iam_server_certificate|IAM Server Certificate|DeleteConflict: no|in-use-replacement
aws_wafv2_ip_set|WAFv2 IPSet|WAFAssociatedItemException: no|in-use-replacement
aws_cloudfront_cache_policy|CloudFront Cache Policy|CachePolicyInUse: no|in-use-replacement
aws_cloudfront_key_group|CloudFront Key Group|ResourceInUse: no|in-use-replacement
aws_api_gateway_deployment|API Gateway Deployment|BadRequestException: no|in-use-replacement
aws_networkfirewall_rule_group|Firewall Rule Group|InvalidOperationException: no|in-use-replacement
aws_db_parameter_group|RDS DB Parameter Group|InvalidDBParameterGroupState: no|in-use-replacement
aws_db_option_group|RDS DB Option Group|InvalidOptionGroupStateFault: no|held-by-snapshot
aws_db_instance|RDS DB Instance|DBSnapshotAlreadyExists: no|final-snapshot-name-reused
aws_rds_cluster|RDS Cluster|DBClusterSnapshotAlreadyExistsFault: no|final-snapshot-name-reused
aws_db_instance|RDS DB Instance|InvalidParameterCombination: deletion protection|deletion-protected
aws_dynamodb_table|Table|ValidationException: DeletionProtectionEnabled|deletion-protected
aws_ecs_cluster|ECS Cluster|ClusterContainsTasksException: no|capacity-provider-ordering
aws_lambda_function|Lambda|InvalidParameterValueException: replicated function|lambda-edge-replica";

#[test]
fn a_refused_delete_finds_its_rule_with_or_without_its_address() {
    for line in DELETES.lines() {
        let [type_name, noun, error, rule] = line.split('|').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let error = format!("deleting {noun} (x1): RequestID: 1, api error {error}");
        assert_eq!(diagnose(&deleting(type_name), &error).rule(), Some(rule), "{line}");
        assert_eq!(diagnose("", &error).rule(), Some(rule), "{line}");
    }
}

#[test]
fn a_name_that_is_taken_finds_its_rule() {
    for (type_name, error, rule) in [
        ("aws_iam_role", "EntityAlreadyExists: no", "name-clash"),
        ("aws_security_group", "InvalidGroup.Duplicate: no", "name-clash"),
        ("aws_dynamodb_table", "ResourceInUseException: Table already exists", "name-clash"),
        ("aws_cloudwatch_log_group", "ResourceAlreadyExistsException: no", "log-group-recreated"),
        (
            "aws_secretsmanager_secret",
            "InvalidRequestException: is already scheduled for deletion",
            "name-still-taken",
        ),
    ] {
        let error = format!("creating it (x1): RequestID: 1, {error}\n\n  with {type_name}.a,");
        assert_eq!(diagnose(&format!("{type_name}.a: Creating..."), &error).rule(), Some(rule));
    }
}

#[test]
fn an_error_with_no_code_is_known_by_its_type_and_its_words() {
    for (type_name, error, rule) in [
        ("aws_volume_attachment", "timeout while waiting for state", "volume-still-mounted"),
        ("aws_autoscaling_group", "waiting for group (x1) drain: 2", "scaling-group-cannot-drain"),
        ("kubernetes_namespace", "context deadline exceeded", "controller-ordering"),
        ("kubernetes_service", "Unauthorized", "cluster-access-ordering"),
        ("aws_rds_cluster", "final_snapshot_identifier is required", "missing-final-snapshot"),
        ("aws_subnet", "deleting EC2 Subnet (x1): context canceled", "subnet-in-use"),
    ] {
        assert_eq!(diagnose(&deleting(type_name), error).rule(), Some(rule), "{error}");
    }
}

#[test]
fn a_delete_that_waits_is_suspect_only_if_its_type_retries_a_refusal() {
    assert_eq!(diagnose(&deleting("aws_acm_certificate"), "").rule(), Some("in-use-replacement"));
    let slow = diagnose(&deleting("aws_eks_cluster"), "");
    assert!(slow.row.is_none() && slow.verdict == Verdict::Unknown);
}

#[test]
fn a_way_that_loses_data_comes_last_and_says_so() {
    for row in &TABLE.errors {
        let ways: Vec<_> = row.ways.iter().map(|name| &TABLE.ways[name]).collect();
        assert!(
            !ways[0].loses_data && ways.is_sorted_by_key(|way| way.loses_data),
            "{}",
            row.cause
        );
    }
    for way in TABLE.ways.values().filter(|way| way.loses_data) {
        assert!(
            way.title.starts_with("Delete it with") && way.title.ends_with("cannot be undone.")
        );
    }
}

#[test]
fn every_placeholder_is_filled() {
    let operation = diagnose(&deleting("aws_subnet"), "").operation;
    let placeholder = regex::Regex::new(r"\{\w+\}").unwrap();
    for row in &TABLE.errors {
        let ways = format!("{:?}", ways(&operation, Some(row)));
        assert!(!placeholder.is_match(&ways), "{ways}");
    }
}

#[test]
fn an_id_or_a_key_stays_one_word_of_a_command() {
    let start = "aws_s3_bucket.a[\"{id} $(x)\"]: Destroying... [id=b;reboot]";
    let ways = diagnose(start, "deleting S3 Bucket (b;reboot): BucketNotEmpty: no").ways;
    assert!(ways[0].steps[0].contains("--bucket 'b;reboot' "));
    assert!(ways[1].steps[1].contains(r#"state rm 'aws_s3_bucket.a["{id} $(x)"]'"#));
}

#[test]
fn a_command_has_the_region_of_the_arn_unless_that_is_masked() {
    let in_region = |region: &str| {
        let id = Some("x".to_owned());
        let arn = Some(format!("arn:aws:ec2:{region}:***:subnet/x"));
        super::command("aws describe {id}", &Operation { id, arn, ..Operation::default() })
    };
    assert_eq!(in_region("eu-west-1"), "aws describe x --region eu-west-1");
    assert_eq!(in_region("***"), "aws describe x");
}
