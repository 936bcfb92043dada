//! The `countersign` command.

#[cfg(target_os = "linux")]
mod allocator;
mod commands;
mod listener;
mod logs;
mod settings;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::settings::Settings;

/// An agent inbox for email: an assistant proposes, and a person decides.
#[derive(Parser)]
#[command(
    name = "countersign",
    version,
    after_help = "`countersign COMMAND --help` lists a command's settings. Start with `countersign demo`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a sample mailbox, in a data folder of its own. It never sends real mail
    Demo {
        /// Throw the demo's data away and start again
        #[arg(long)]
        reset: bool,
    },
    /// Serve the inbox and the API
    Serve,
    /// Take in .eml, mbox, JSON and JSON Lines files, Maildirs, and folders of them
    Import(commands::import::Import),
    /// Try the database, the model and each mailbox's connections, and say how to mend them
    Doctor,
    /// Review the queue of a running server, in the terminal
    Review(commands::terminal::ReviewCommand),
    /// Give the assistant of a running server a task, and follow it
    Ask(commands::terminal::Ask),
    /// Let an MCP client ask a running server for approvals, over standard input and output
    Mcp(commands::terminal::Connection),
    /// Score the assistant on labelled mail. It stores and sends nothing
    Eval(commands::eval::Eval),
    /// Print reviewers' decisions as a file for `eval`
    ExportDecisions {
        /// [default: the first mailbox]
        #[arg(long, value_name = "ADDRESS")]
        mailbox: Option<String>,
    },
    /// Make and revoke API tokens
    #[command(subcommand)]
    Token(commands::accounts::Token),
    /// Manage people's accounts
    #[command(subcommand)]
    User(commands::accounts::User),
    /// Save all data in one file. It works beside a running server
    Backup { file: PathBuf },
    /// Fill an empty database, of either kind, from a backup
    Restore {
        file: PathBuf,
        /// Keep sessions, links and tokens working. For a planned move, when nothing was revoked since the backup
        #[arg(long)]
        keep_access: bool,
    },
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::aot::Shell },
    /// Print the text of the document on standard input. The server runs this itself
    #[command(hide = true)]
    ReadDocument { format: countersign_connectors::documents::Format, content_type: String },
}

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    allocator::give_memory_back_soon();
    run().unwrap_or_else(|error| {
        eprintln!("error: {}", commands::in_words(&error));
        ExitCode::FAILURE
    })
}

#[tokio::main]
async fn run() -> Result<ExitCode> {
    let command = || settings::with_flags(Cli::command());
    let matches = command().get_matches();
    let settings = || Settings::load(&matches).inspect(|settings| settings.logs.start());
    match Cli::from_arg_matches(&matches)?.command {
        Command::Demo { reset } => commands::demo::run(settings()?, reset).await?,
        Command::Serve => commands::serve::run(settings()?).await?,
        Command::Import(import) => return import.run(&settings()?).await,
        Command::Doctor => return commands::doctor::run(settings()?).await,
        Command::Review(review) => review.run().await?,
        Command::Ask(ask) => ask.run().await?,
        Command::Mcp(connection) => commands::terminal::serve_mcp(connection).await?,
        Command::Eval(eval) => eval.run(settings()?).await?,
        Command::ExportDecisions { mailbox } => {
            commands::eval::export(&settings()?, mailbox.as_deref()).await?
        }
        Command::Backup { file } => commands::backup::backup(&settings()?, &file).await?,
        Command::Restore { file, keep_access } => {
            commands::backup::restore(&settings()?, &file, keep_access).await?
        }
        Command::Completions { shell } => commands::completions::run(shell, command())?,
        Command::ReadDocument { format, content_type } => {
            commands::read_document::run(format, &content_type)?
        }
        Command::Token(command) => command.run(&settings()?).await?,
        Command::User(command) => command.run(&settings()?).await?,
    }
    Ok(ExitCode::SUCCESS)
}
