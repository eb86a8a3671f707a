//! Growth with the size of the input, on generated configurations and plans. Every unit of ten
//! resources has hazards, so that the time of reporting is included.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::measure::{command, side_by_side};
use crate::{Result, TFSNAG};

/// `@` is the unit's number, so that no two files are alike.
const UNIT: &str = r#"
resource "aws_subnet" "s@" {
  vpc_id     = aws_vpc.main.id
  cidr_block = cidrsubnet("10.0.0.0/8", 16, @)
  tags       = merge(local.tags, { Name = "${local.name}-@" })
}
data "aws_subnet" "s@" {
  vpc_id = aws_vpc.main.id
  tags   = { Name = "${local.name}-@" }
}
resource "aws_security_group" "g@" {
  name   = "g@"
  vpc_id = aws_vpc.main.id
}
resource "aws_iam_role" "r@" {
  name = "${local.name}-@"
}
resource "aws_iam_role_policy" "p@" {
  role   = aws_iam_role.r@.id
  policy = jsonencode({ Statement = [{ Effect = "Allow", Action = ["ec2:*NetworkInterface"], Resource = "*" }] })
}
resource "aws_lambda_function" "f@" {
  role = aws_iam_role.r@.arn
  vpc_config {
    subnet_ids         = [aws_subnet.s@.id]
    security_group_ids = [aws_security_group.g@.id]
  }
}
resource "aws_lb" "l@" {
  subnets = [data.aws_subnet.s@.id]
}
resource "aws_db_subnet_group" "d@" {
  name       = "d@"
  subnet_ids = [aws_subnet.s@.id]
}
resource "aws_db_instance" "d@" {
  db_subnet_group_name = aws_db_subnet_group.d@.name
}
resource "aws_s3_bucket" "b@" {
  tags = local.tags
}
resource "aws_sqs_queue" "q@" {
  name = aws_s3_bucket.b@.id
}
"#;

const SHARED: &str = r#"
locals {
  name = "bench"
  tags = { Team = "platform" }
}
resource "aws_vpc" "main" {}
resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}
"#;

fn write_root(dir: &Path, units: std::ops::Range<usize>) -> Result {
    fs::create_dir_all(dir)?;
    fs::write(dir.join("main.tf"), SHARED)?;
    for chunk in units.collect::<Vec<_>>().chunks(10) {
        fs::write(
            dir.join(format!("u{}.tf", chunk[0])),
            chunk.iter().map(|unit| UNIT.replace('@', &unit.to_string())).collect::<String>(),
        )?;
    }
    Ok(())
}

/// The objects of one unit: address, action, values and stored dependencies. One unit in ten
/// deletes its subnet under its holders.
fn objects(unit: usize) -> Vec<(String, &'static str, Value, Vec<String>)> {
    let name = |kind: &str| format!("aws_{kind}.n{unit}");
    let (subnet, group, role) = (
        format!("subnet-{unit:017x}"),
        format!("sg-{unit:017x}"),
        format!("arn:aws:iam::123456789012:role/r{unit}"),
    );
    let (delete, update) =
        if unit.is_multiple_of(10) { ("delete", "update") } else { ("no-op", "no-op") };
    let network = json!([{ "subnet_ids": [subnet], "security_group_ids": [group] }]);
    let all = [
        ("subnet", delete, json!({ "id": subnet, "vpc_id": "vpc-1" }), vec![]),
        ("security_group", "no-op", json!({ "id": group, "vpc_id": "vpc-1" }), vec![]),
        (
            "iam_role",
            "no-op",
            json!({ "id": format!("r{unit}"), "name": format!("r{unit}"), "arn": role }),
            vec![],
        ),
        (
            "iam_role_policy",
            "no-op",
            json!({ "role": format!("r{unit}"), "policy": r#"{"Statement":[{"Action":"ec2:*"}]}"# }),
            vec!["iam_role"],
        ),
        (
            "lambda_function",
            update,
            json!({ "role": role, "vpc_config": network }),
            vec!["iam_role", "subnet", "security_group"],
        ),
        ("lb", update, json!({ "subnets": [subnet] }), vec!["subnet"]),
        (
            "db_subnet_group",
            update,
            json!({ "name": format!("d{unit}"), "subnet_ids": [subnet] }),
            vec!["subnet"],
        ),
        (
            "db_instance",
            "no-op",
            json!({ "db_subnet_group_name": format!("d{unit}") }),
            vec!["db_subnet_group", "subnet"],
        ),
        ("s3_bucket", "update", json!({}), vec![]),
        ("sqs_queue", "no-op", json!({}), vec!["s3_bucket"]),
    ];
    let object =
        |(kind, action, mut values, depends_on): (&str, &'static str, Value, Vec<&str>)| {
            // A real object has some forty attributes that no rule asks about.
            (0..40).for_each(|index| {
                values[format!("attribute_{index}")] = if index % 2 == 0 {
                    json!(format!("value of {unit} {index}"))
                } else {
                    Value::Null
                }
            });
            (name(kind), action, values, depends_on.into_iter().map(name).collect())
        };
    all.map(object).into()
}

/// Writes piece by piece: a child's peak memory starts from its parent's.
fn write_plan(path: &Path, units: usize) -> Result {
    type Entry = fn(&str, &str, &Value, &[String]) -> Value;
    let stored: Entry = |address, _, values, depends_on| json!({ "address": address, "values": values, "depends_on": depends_on });
    let change: Entry = |address, action, values, _| {
        json!({
            "address": address,
            "change": { "actions": [action], "before": values, "after": values, "after_unknown": {} },
        })
    };
    let declared: Entry = |address, _, values, depends_on| {
        let (kind, name) = address.split_once('.').unwrap_or_default();
        let constants = values
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| value.is_string())
            .take(6)
            .map(|(name, value)| (name.as_str(), json!({ "constant_value": value })));
        json!({
            "address": address,
            "mode": "managed",
            "type": kind,
            "name": name,
            "expressions": constants.collect::<Value>(),
            "depends_on": depends_on,
        })
    };
    let sections = [
        (r#"{"format_version":"1.2","planned_values":{"root_module":{"resources":["#, stored),
        (r#"]}},"resource_changes":["#, change),
        (r#"],"prior_state":{"values":{"root_module":{"resources":["#, stored),
        (r#"]}}},"configuration":{"root_module":{"resources":["#, declared),
    ];
    let mut file = BufWriter::new(File::create(path)?);
    for (opening, entry) in sections {
        for (index, (address, action, values, depends_on)) in
            (0..units).flat_map(objects).enumerate()
        {
            write!(
                file,
                "{}{}",
                if index == 0 { opening } else { "," },
                entry(&address, action, &values, &depends_on)
            )?;
        }
    }
    Ok(write!(file, "]}}}}}}")?)
}

pub fn scale() -> Result {
    type Generator = fn(&Path, usize) -> Result;
    let shapes: [(&str, &str, Generator); 4] = [
        ("2,000 and 20,000 resources in one root", "check", |dir, times| {
            write_root(dir, 0..200 * times)
        }),
        ("the same, disposable", "check --disposable", |dir, times| {
            write_root(dir, 0..200 * times)
        }),
        ("100 and 1,000 roots", "check", |dir, times| {
            (0..100 * times).try_for_each(|root| {
                write_root(&dir.join(root.to_string()), 2 * root..2 * root + 2)
            })
        }),
        ("2,000 and 20,000 objects in a plan", "check --plan plan.json", |dir, times| {
            write_plan(&dir.join("plan.json"), 200 * times)
        }),
    ];
    for (name, arguments, generate) in shapes {
        let (small, large) = (tempfile::tempdir()?, tempfile::tempdir()?);
        generate(small.path(), 1)?;
        generate(large.path(), 10)?;
        let costs =
            side_by_side(&mut [&small, &large].map(|dir| command(TFSNAG, dir.path(), arguments)))?;
        let (time, memory) = (
            costs[1].milliseconds / costs[0].milliseconds,
            costs[1].mebibytes / costs[0].mebibytes,
        );
        println!(
            "{name}\n  {}\n  {}   {time:.1} x the time, {memory:.1} x the memory",
            costs[0], costs[1]
        );
    }
    Ok(())
}

pub fn skip_only(plan: &Path) -> Result {
    Ok(serde_json::from_slice::<serde::de::IgnoredAny>(&fs::read(plan)?).map(drop)?)
}

pub fn large_plan() -> Result {
    let dir = tempfile::tempdir()?;
    write_plan(&dir.path().join("plan.json"), 3_900)?;
    let size = dir.path().join("plan.json").metadata()?.len() as f64;
    let costs = side_by_side(&mut [
        command(std::env::current_exe()?, dir.path(), "skip-only plan.json"),
        command(TFSNAG, dir.path(), "check --plan plan.json"),
    ])?;
    let (time, memory) = (
        costs[1].milliseconds / costs[0].milliseconds,
        costs[1].mebibytes * f64::from(1 << 20) / size,
    );
    println!(
        "a plan of {:.0} MB\n  skip  {}\n  check {}   {time:.1} x the skip, {memory:.2} x its size",
        size / 1e6,
        costs[0],
        costs[1]
    );
    Ok(())
}
