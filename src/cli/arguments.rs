//! The commands and their flags. Once released, none may go or change its meaning.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};

use crate::config::Assignment;
use crate::level::{Confidence, FailOn};
use crate::report::{DrawingFormat, Format};

#[derive(Parser)]
#[command(
    name = "tfsnag",
    version,
    about,
    after_help = "Exit codes: 0 clean, 1 findings, 2 the job could not be done in full."
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Report what will hang a destroy or a replace, from source, plans or state
    Check(Box<Check>),
    /// Explain a failed or stuck apply from its log, and ask AWS what holds a resource now
    Why(Why),
    /// Run Terraform, OpenTofu or Terragrunt, and explain a delete while it is stuck
    Run(Run),
    /// Print a module's ordering graph, or a plan's schedule
    Graph(Graph),
    /// Print a rule's page or the rules behind an AWS error code, or list the rules
    Explain(Explain),
    /// Run the language server on standard input and output
    Lsp {
        /// Accepted because editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(super) struct Check {
    /// Directories to walk, or files, each of which stands for its module and the roots that call it [default: .]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The output of `terraform show -json PLANFILE`, or - for standard input. A PATH beside it is its source
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub plan: Vec<PathBuf>,
    /// Alone, a state to check the destroy of. With --plan, the stored facts that a plan hides
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub state: Option<PathBuf>,
    /// Also judge the edit since the merge base of this revision, with no plan. `auto` picks one
    #[arg(long, value_name = "REV", overrides_with = "base", help_heading = "Input")]
    pub base: Option<String>,
    /// A state of another root, which stays as it is, or a directory of them. Repeatable
    #[arg(long, value_name = "PATH", conflicts_with = "touched", help_heading = "Input")]
    pub other_state: Vec<PathBuf>,
    /// Take only the named directories as entry points. Their module calls are still followed
    #[arg(long, help_heading = "Input")]
    pub no_recursive: bool,
    /// For git hooks: check the named files and those that the commit deletes, and pass if none is Terraform
    #[arg(long, conflicts_with_all = ["plan", "state"], help_heading = "Input")]
    pub touched: bool,
    #[command(flatten)]
    pub variables: Variables,
    /// The settings [default: the nearest .tfsnag.toml]
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub config: Option<PathBuf>,

    /// Run only these rules; `all` names every rule
    #[arg(long, value_name = "RULES", value_delimiter = ',', help_heading = "Rules")]
    pub select: Option<Vec<String>>,
    /// Run these rules too. Naming an opt-in rule turns it on
    #[arg(long, value_name = "RULES", value_delimiter = ',', help_heading = "Rules")]
    pub extend_select: Vec<String>,
    /// Do not run these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', help_heading = "Rules")]
    pub ignore: Vec<String>,
    /// Hide findings that are less sure [default: likely]
    #[arg(long, value_name = "LEVEL", help_heading = "Rules")]
    pub min_confidence: Option<Confidence>,
    /// Exit with 1 for findings at or above this [default: warning]
    #[arg(long, value_name = "LEVEL", help_heading = "Rules")]
    pub fail_on: Option<FailOn>,
    /// Exit with 1 also when something could not be seen
    #[arg(long, help_heading = "Rules")]
    pub strict: bool,
    /// Hide the findings that this file lists
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    pub baseline: Option<PathBuf>,
    /// The roots are destroyed and created again unattended: check all that stops either
    #[arg(long, help_heading = "Rules")]
    pub disposable: bool,
    /// Hide the findings that the base has too
    #[arg(long, requires = "base", conflicts_with_all = ["plan", "state", "write_baseline"])]
    #[arg(conflicts_with = "live", help_heading = "Rules")]
    pub new_only: bool,
    /// Record the present findings as known
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    pub write_baseline: Option<PathBuf>,

    /// Apply the fixes that change nothing but order
    #[arg(long, conflicts_with_all = ["plan", "state"], help_heading = "Fixes")]
    pub fix: bool,
    /// Apply the other fixes too
    #[arg(long, conflicts_with_all = ["plan", "state"], help_heading = "Fixes")]
    pub unsafe_fixes: bool,
    /// Print the fixes as a patch, and change no file
    #[arg(long, conflicts_with_all = ["plan", "state"], help_heading = "Fixes")]
    pub diff: bool,

    /// The format of standard output
    #[arg(long, default_value = "text", help_heading = "Output")]
    pub format: Format,
    /// Also write a report to a file
    #[arg(long, value_name = "FORMAT=FILE", value_parser = output, help_heading = "Output")]
    pub output: Vec<(Format, PathBuf)>,
    /// List everything that could not be seen
    #[arg(long, help_heading = "Output")]
    pub show_gaps: bool,
    /// List every note, where the text report would count them
    #[arg(long, help_heading = "Output")]
    pub show_notes: bool,

    /// Verify a plan or a state against AWS, with read-only calls
    #[arg(long, conflicts_with_all = ["fix", "unsafe_fixes", "diff", "touched"], help_heading = "AWS")]
    pub live: bool,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(Args)]
#[command(next_help_heading = "AWS")]
pub(super) struct AwsFlags {
    /// The AWS profile [default: the standard credential chain]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// The region of the ids whose plan or state does not give one
    #[arg(long, value_name = "NAME")]
    pub region: Option<String>,
    /// How long to wait for each call
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=3600))]
    pub timeout: u64,
}

#[derive(Args)]
#[command(after_help = "Exit codes: 0 clear, 1 blocked or unresolved, 2 could not tell.")]
pub(super) struct Why {
    /// A log (- for standard input), a line of one, an id, an ARN, or an address in --plan or
    /// --state
    #[arg(value_name = "TARGET", required = true)]
    pub targets: Vec<String>,
    /// Plan JSON, to give blockers their addresses. Repeatable
    #[arg(long, value_name = "FILE")]
    pub plan: Vec<PathBuf>,
    /// A state, to give blockers their addresses. Repeatable
    #[arg(long, value_name = "FILE")]
    pub state: Vec<PathBuf>,
    /// Explain a log without asking AWS
    #[arg(long, conflicts_with = "watch")]
    pub offline: bool,
    #[arg(long, default_value = "text")]
    pub format: WhyFormat,
    /// Ask again until all is clear or the deadline passes
    #[arg(long)]
    pub watch: bool,
    /// How long to watch
    #[arg(long, value_name = "SECONDS", default_value_t = 2700, requires = "watch")]
    pub deadline: u64,
    /// How long to wait between questions
    #[arg(long, value_name = "SECONDS", default_value_t = 15, requires = "watch")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    pub interval: u64,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum WhyFormat {
    Text,
    Json,
    /// For a pull request or a step summary
    Markdown,
}

#[derive(Args)]
#[command(after_help = "The exit code is the command's.")]
pub(super) struct Run {
    /// The command and its arguments, such as `-- terraform destroy`
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    /// How long a delete may wait before it is explained
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    pub after: u64,
    /// How long to wait between questions about one delete
    #[arg(long, value_name = "SECONDS", default_value_t = 15)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    pub interval: u64,
    /// Explain without asking AWS
    #[arg(long)]
    pub offline: bool,
    #[command(flatten)]
    pub aws: AwsFlags,
}

#[derive(Args)]
pub(super) struct Graph {
    /// The module, or the source of the plan [default: .]
    pub dir: Option<PathBuf>,
    /// Draw the steps of this plan
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Draw the steps of the edit since the merge base of this revision
    #[arg(long, value_name = "REV", conflicts_with = "path")]
    pub base: Option<String>,
    /// Alone, draw the destroy of this state. With --plan, the stored facts that a plan hides
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: DrawingFormat,
    /// Draw which root uses which, and an order in which to destroy them
    #[arg(long, conflicts_with_all = ["around", "path", "plan", "state", "base"])]
    pub roots: bool,
    /// Keep only what this resource waits for, and what waits for it
    #[arg(long, value_name = "ADDRESS")]
    pub around: Option<String>,
    /// Show the chain of references that orders two resources
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], action = clap::ArgAction::Set)]
    #[arg(conflicts_with_all = ["around", "plan", "state"])]
    pub path: Option<Vec<String>>,
    /// The settings [default: the nearest .tfsnag.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Explain {
    /// A rule's name, or an AWS error code such as DependencyViolation
    #[arg(value_name = "RULE|CODE")]
    pub rule: Option<String>,
    /// The settings, for rules of your own [default: the nearest .tfsnag.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

fn output(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, file) = text
        .split_once('=')
        .filter(|(_, file)| !file.is_empty())
        .ok_or("expected FORMAT=FILE, such as sarif=tfsnag.sarif")?;
    let names = || {
        Format::value_variants()
            .iter()
            .filter_map(|it| Some(it.to_possible_value()?.get_name().to_owned()))
            .collect::<Vec<_>>()
    };
    Ok((
        Format::from_str(format, true)
            .map_err(|_| format!("the formats are {}", names().join(", ")))?,
        file.into(),
    ))
}

/// `--var` and `--var-file` in the order given, since the last one wins.
pub(super) struct Variables(pub Vec<Assignment>);

impl Args for Variables {
    fn augment_args(command: clap::Command) -> clap::Command {
        let text = |text: &str| {
            text.split_once('=')
                .map(|(name, text)| Assignment::Text {
                    name: name.trim().into(),
                    text: text.into(),
                })
                .ok_or("expected NAME=VALUE")
        };
        let file = |path: &str| dunce::canonicalize(path).map(Assignment::File);
        let flag = |name: &'static str| {
            clap::Arg::new(name).long(name).action(clap::ArgAction::Append).help_heading("Input")
        };
        command
            .arg(
                flag("var")
                    .value_name("NAME=VALUE")
                    .value_parser(text)
                    .help("Set a variable of each root"),
            )
            .arg(
                flag("var-file")
                    .value_name("FILE")
                    .value_parser(file)
                    .help("Set variables of each root from a file"),
            )
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Variables {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        let placed = |name| {
            matches
                .indices_of(name)
                .into_iter()
                .flatten()
                .zip(matches.get_many::<Assignment>(name).into_iter().flatten())
        };
        let sorted: std::collections::BTreeMap<usize, &Assignment> =
            placed("var").chain(placed("var-file")).collect();
        Ok(Self(sorted.into_values().cloned().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
