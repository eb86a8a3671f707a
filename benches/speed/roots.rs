//! What seeing across roots costs: linking source, and joining states.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::measure::{command, side_by_side};
use crate::{Result, TFSNAG};

/// The resources in each generated state.
const RESOURCES: usize = 200;

/// `--touched` checks the same roots without linking them. It asks git for the deleted files, so
/// `dir` must be a clone.
pub fn links(dir: &Path) -> Result {
    if !dir.join(".git").exists() {
        return Err(format!("{} is not the top of a git repository", dir.display()).into());
    }
    let mut commands = [command(TFSNAG, dir, "check --touched ."), command(TFSNAG, dir, "check")];
    let costs = side_by_side(&mut commands)?;
    for (name, cost) in ["without links", "with links"].iter().zip(&costs) {
        println!("  {name:14}{cost} {:6.2} x", cost.milliseconds / costs[0].milliseconds);
    }
    Ok(())
}

pub fn states() -> Result {
    let dir = tempfile::tempdir()?;
    let change = json!({ "actions": ["delete"], "before": { "id": "subnet-0" }, "after": null });
    let changes = [json!({ "address": "aws_subnet.a", "change": change })];
    let plan = json!({ "format_version": "1.2", "resource_changes": changes });
    fs::write(dir.path().join("plan.json"), plan.to_string())?;

    let counts = [20, 200];
    let mut commands = Vec::new();
    for count in counts {
        let states = dir.path().join(count.to_string());
        fs::create_dir(&states)?;
        for number in 0..count {
            fs::write(states.join(format!("{number}.tfstate")), state(number).to_string())?;
        }
        let arguments = format!("check --plan plan.json --other-state {count}");
        let mut check = command(TFSNAG, dir.path(), &arguments);
        if check.status()?.code() != Some(1) {
            return Err("the deleted subnet's holders were not found".into());
        }
        commands.push(check);
    }
    let costs = side_by_side(&mut commands)?;
    for (count, cost) in counts.iter().zip(&costs) {
        println!("  {count:3} states{cost} {:6.2} x", cost.milliseconds / costs[0].milliseconds);
    }
    Ok(())
}

/// Balancers, of which the first holds the subnet that the plan deletes.
fn state(number: usize) -> Value {
    let resource = |index: usize| {
        let attributes = json!({
            "id": format!("arn:aws:elasticloadbalancing:eu-west-1:1:loadbalancer/{number}/{index}"),
            "subnets": [format!("subnet-{index}"), format!("subnet-{number}-{index}")],
            "security_groups": [format!("sg-{number}")],
            "tags": { "description": "x".repeat(1_000) },
        });
        json!({
            "mode": "managed",
            "type": "aws_lb",
            "name": format!("web_{index}"),
            "instances": [{ "attributes": attributes }],
        })
    };
    let resources: Vec<Value> = (0..RESOURCES).map(resource).collect();
    json!({ "version": 4, "lineage": number.to_string(), "serial": 1, "resources": resources })
}
