//! Profiles, certificates and denials are treated as the AWS CLI treats them.

use super::{aws, with_interfaces};
use crate::mock_aws::{Reply, error_saying};

const CONFIG: &str = "[profile prod]\naws_access_key_id = fromprofile\naws_secret_access_key = x\n";

#[test]
fn keys_in_the_environment_yield_to_the_flag_and_not_to_the_variable() {
    let (mut sandbox, mock) = aws(|_, _| Reply::Fixture);
    sandbox.write(".aws/config", CONFIG);
    let signed_by = || mock.calls().last().unwrap()["Authorization"].clone();
    sandbox.run("why subnet-0000000b --profile prod").says(0, "clear");
    assert!(signed_by().contains("Credential=fromprofile/"));
    sandbox.variables.push(("AWS_PROFILE", "prod".into()));
    sandbox.run("why subnet-0000000b").says(0, "clear");
    assert!(signed_by().contains("Credential=test/"));
}

#[test]
fn a_profile_that_does_not_exist_is_an_error() {
    for variable in ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"] {
        let (mut sandbox, mock) = aws(|_, _| Reply::Fixture);
        sandbox.write(".aws/config", CONFIG);
        sandbox.run("why subnet-0000000b --profile typo").says(2, "no AWS profile named `typo`");
        sandbox.variables.push((variable, "typo".into()));
        sandbox.run("why subnet-0000000b").says(2, "no AWS profile named `typo`");
        assert!(mock.calls().is_empty());
    }
}

#[test]
fn a_certificate_bundle_that_cannot_be_used_is_named() {
    let (mut sandbox, _mock) = aws(|_, _| Reply::Fixture);
    sandbox.write(".aws/config", "[default]\nca_bundle = missing.pem\n");
    sandbox.run("why subnet-0000000b").says(2, "cannot use the CA bundle missing.pem");
    sandbox.variables.push(("AWS_CA_BUNDLE", "bad.pem".into()));
    for text in ["", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"] {
        sandbox.write("bad.pem", text);
        sandbox.run("why subnet-0000000b").says(2, "cannot use the CA bundle bad.pem");
    }
}

#[test]
fn a_denial_gives_the_reason_that_aws_gave() {
    for (reason, wanted) in [
        ("with an explicit deny in a service control policy", "deny in a service control policy"),
        ("because no permissions boundary allows it", "because no permissions boundary"),
        ("because no identity-based policy allows it", "DescribeNetworkInterfaces is missing"),
    ] {
        let message = format!("User: u is not authorized {reason}. Encoded message: abc");
        let (sandbox, _mock) =
            with_interfaces(move |_, _| error_saying(403, "UnauthorizedOperation", &message));
        assert!(!sandbox.run("why subnet-0000000a").says(2, wanted).stdout.contains("Encoded"));
    }
}
