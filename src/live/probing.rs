//! Makes the one call that answers a probe, in each service's own protocol.

use aws_smithy_runtime_api::client::identity::Identity;
use futures_util::future::join_all;
use percent_encoding::utf8_percent_encode;
use roxmltree::Document;
use serde_json::{Value, json};

use super::client::{Caller, Client, Connection, FORM, Outgoing, RESERVED};
use super::operation::{self, Operation, Service};
use super::probe::{Probe, ProbeKind, Probed, SAMPLE, Seen};
use super::reply::failure;
use super::xml::{self, items, text};

const NO_SECRET: &str = "ResourceNotFoundException";

/// An answer for each probe, in their order.
pub(super) async fn ask_all(connection: &Connection, probes: &[Probe]) -> Vec<Probed> {
    let Some(first) = probes.first() else { return Vec::new() };
    match caller(connection, first).await {
        Ok((identity, caller)) => {
            join_all(probes.iter().map(|probe| ask(connection, &identity, &caller, probe))).await
        }
        Err(problem) => vec![Err(problem); probes.len()],
    }
}

async fn caller(connection: &Connection, probe: &Probe) -> Result<(Identity, Caller), String> {
    let identity = connection.credentials().await?;
    let region = connection.region_for(probe.region.as_deref())?;
    let caller = Client { connection, identity: &identity, region: &region }.caller().await?;
    Ok((identity, caller))
}

async fn ask(
    connection: &Connection,
    identity: &Identity,
    caller: &Caller,
    probe: &Probe,
) -> Probed {
    caller.check_account(probe.account.as_deref())?;
    let region = connection.region_for(probe.region.as_deref())?;
    let client = Client { connection, identity, region: &region };
    let operation = operation_for(probe.kind);
    let request = request(&client, operation, probe)?;
    let read = |status, body: &str| match seen(probe.kind, body) {
        Some(seen) if status == 200 => Ok(seen),
        _ => Err(failure(operation, status, body)),
    };
    match client.exchange(operation, &request, read).await {
        Ok(seen) => Ok(seen),
        Err(failure) if probe.kind == ProbeKind::Secret && failure.code == NO_SECRET => {
            Ok(Seen::Secret { is_scheduled_for_deletion: false })
        }
        // Anything else that is not found may only be in another account or region.
        Err(failure) => Err(failure.message),
    }
}

fn operation_for(kind: ProbeKind) -> Operation {
    match kind {
        ProbeKind::Bucket => operation::OBJECT_VERSIONS,
        ProbeKind::Repository => operation::IMAGES,
        ProbeKind::Zone => operation::HOSTED_ZONE,
        ProbeKind::Secret => operation::SECRET,
        ProbeKind::Policy => operation::POLICY_ENTITIES,
        ProbeKind::TargetGroup => operation::TARGET_GROUPS,
    }
}

fn request(client: &Client, operation: Operation, probe: &Probe) -> Result<Outgoing, String> {
    let Operation { service, action, .. } = operation;
    let Endpoint { url, region } = endpoint(client, service)?;
    // The id may come from a log, and must stay one segment of the path.
    if probe.id.chars().all(|character| character == '.') {
        return Err("its id is not valid".into());
    }
    let id = utf8_percent_encode(&probe.id, RESERVED);
    let get = |path: String| Outgoing {
        method: "GET",
        uri: format!("{url}{path}"),
        headers: Vec::new(),
        body: String::new(),
        region: region.clone(),
    };
    let post = |headers, body| Outgoing { method: "POST", headers, body, ..get("/".into()) };
    let form = |fields: String| {
        let body = format!("Action={action}&Version={}&{fields}", service.version);
        post(vec![("content-type", FORM.to_owned())], body)
    };
    let json = |prefix: &str, body: Value| {
        let kind = ("content-type", "application/x-amz-json-1.1".to_owned());
        post(vec![kind, ("x-amz-target", format!("{prefix}.{action}"))], body.to_string())
    };
    Ok(match probe.kind {
        ProbeKind::Bucket => get(format!("/{id}?max-keys={SAMPLE}&versions=")),
        ProbeKind::Zone => get(format!("/{}/hostedzone/{id}", service.version)),
        ProbeKind::Repository => json(
            "AmazonEC2ContainerRegistry_V20150921",
            json!({ "repositoryName": probe.id, "maxResults": 1 }),
        ),
        ProbeKind::Secret => json("secretsmanager", json!({ "SecretId": probe.id })),
        ProbeKind::Policy => {
            form(format!("PolicyArn={id}&PolicyUsageFilter=PermissionsPolicy&MaxItems={SAMPLE}"))
        }
        ProbeKind::TargetGroup => form(format!("TargetGroupArns.member.1={id}")),
    })
}

struct Endpoint {
    url: String,
    /// For the signature.
    region: String,
}

/// As botocore's list of endpoints has them.
fn endpoint(client: &Client, service: Service) -> Result<Endpoint, String> {
    let own = client.region;
    let (is_china, is_government) = (own.starts_with("cn-"), own.starts_with("us-gov-"));
    let regional = service.host(own, false, false);
    let (host, region) = match service {
        operation::IAM if is_china => ("iam.cn-north-1.amazonaws.com.cn".into(), "cn-north-1"),
        operation::ROUTE_53 if is_china => ("route53.amazonaws.com.cn".into(), "cn-northwest-1"),
        operation::IAM | operation::ROUTE_53 if is_government => {
            (format!("{}.us-gov.amazonaws.com", service.name), "us-gov-west-1")
        }
        operation::IAM | operation::ROUTE_53 => {
            (format!("{}.amazonaws.com", service.name), "us-east-1")
        }
        operation::ECR => (format!("api.{regional}"), own),
        operation::S3 => (regional.clone(), own),
        _ => return Ok(Endpoint { url: client.endpoint(service), region: own.into() }),
    };
    let region = region.to_owned();
    if let Some(url) = client.configured_endpoint(service) {
        return Ok(Endpoint { url, region });
    }
    // Their hosts follow no pattern there, and a guess could send credentials to the wrong place.
    let is_known_partition = is_china || regional.ends_with(".amazonaws.com");
    if client.uses_fips() || !is_known_partition {
        let variable = service.id.to_uppercase().replace(' ', "_");
        return Err(format!("its endpoint is not known here: set AWS_ENDPOINT_URL_{variable}"));
    }
    Ok(Endpoint { url: format!("https://{host}"), region })
}

/// `None` unless the body is clearly the answer, since an empty one would mean "clear".
fn seen(kind: ProbeKind, body: &str) -> Option<Seen> {
    let json = || serde_json::from_str::<Value>(body).ok();
    let xml = |root: &str| xml::parse(body).filter(|(name, _)| name == root).map(|(_, it)| it);
    Some(match kind {
        ProbeKind::Bucket => objects(body)?,
        ProbeKind::Repository => {
            let reply = json()?;
            let has_images = !reply["imageIds"].as_array()?.is_empty();
            Seen::Images { has_any: has_images || reply["nextToken"].is_string() }
        }
        ProbeKind::Zone => {
            let zone = &xml("GetHostedZoneResponse")?["HostedZone"];
            Seen::Records(text(&zone["ResourceRecordSetCount"]).parse().ok()?)
        }
        ProbeKind::Secret => {
            let secret = json().filter(|reply| reply["ARN"].is_string())?;
            Seen::Secret { is_scheduled_for_deletion: !secret["DeletedDate"].is_null() }
        }
        ProbeKind::Policy => {
            let reply = xml("ListEntitiesForPolicyResponse")?;
            let mut names = Vec::new();
            for entity in ["Role", "User", "Group"] {
                let listed =
                    items(&reply["ListEntitiesForPolicyResult"][format!("Policy{entity}s")]);
                names.extend(listed.iter().map(|it| text(&it[format!("{entity}Name")]).to_owned()));
            }
            Seen::Principals(names)
        }
        ProbeKind::TargetGroup => {
            let reply = xml("DescribeTargetGroupsResponse")?;
            let group = items(&reply["DescribeTargetGroupsResult"]["TargetGroups"]).first()?;
            let arns = items(&group["LoadBalancerArns"]).iter().map(|arn| text(arn).to_owned());
            Seen::Balancers(arns.collect())
        }
    })
}

/// S3 repeats its elements with no list around them, which `xml` does not read.
fn objects(body: &str) -> Option<Seen> {
    let document = Document::parse(body).ok()?;
    let root = document.root_element();
    if root.tag_name().name() != "ListVersionsResult" {
        return None;
    }
    let (mut keys, mut has_more) = (Vec::new(), false);
    for child in root.children() {
        match child.tag_name().name() {
            "Version" | "DeleteMarker" => {
                let key = child.children().find(|it| it.tag_name().name() == "Key");
                keys.push(key.and_then(|it| it.text()).unwrap_or_default().to_owned());
            }
            "IsTruncated" => has_more = child.text() == Some("true"),
            _ => {}
        }
    }
    Some(Seen::Objects { keys, has_more })
}
