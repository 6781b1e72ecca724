//! The command line: arguments, headless output, and starting a front end.

mod access;
mod args;
mod brokers;
mod changes;
mod cluster;
mod completion;
mod configs;
mod connectors;
mod console;
mod context;
mod decoding;
mod diagnosis;
mod doctor;
mod document;
mod export;
mod flags;
mod groups;
mod help;
mod history;
mod index;
mod interactive;
mod interrupt;
mod log;
mod manual;
mod mcp;
mod outcome;
mod printer;
mod process;
mod produce_path;
mod question;
mod reading;
mod reassignments;
mod records;
mod serve;
mod table;
mod tail;
mod trace;
mod view;

use tokio::runtime::Runtime;

use crate::engine::Engine;
use crate::model::{ErrorCode, Problem, time};
use args::{Arguments, Command, Headless};
use console::{Console, Output};
use context::Context;
use document::Document;
use interrupt::Interrupt;
use outcome::{Outcome, Status, Stop, exit};

pub fn main() -> ! {
    process::prepare();
    let (arguments, mut console) = args::parse();
    process::hide_secret_arguments();
    let outcome =
        arguments.and_then(|arguments| arguments.map_or(Ok(Status::Done), |arguments| run(arguments, &mut console)));
    let outcome = outcome.and_then(|status| console.end(status).map(|()| status));
    let status = match (outcome, console.finish()) {
        (Ok(status), Ok(())) => status,
        (Err(Stop::Failed(problem)), _) | (_, Err(Stop::Failed(problem))) => {
            console.error(&problem);
            Status::Error
        }
        _ => Status::Done,
    };
    exit(status)
}

fn run(arguments: Arguments, console: &mut Console) -> Outcome {
    if matches!(arguments.command, None | Some(Command::Serve(_))) {
        process::share_heaps();
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = runtime.map_err(|error| {
        let next_step = "Check this user's limits with `ulimit -a`.";
        Problem::new(ErrorCode::Internal, format!("cannot start threads: {error}"), next_step)
    })?;
    // Dropping it would wait for every blocking read.
    let runtime: &Runtime = Box::leak(Box::new(runtime));
    let overrides = arguments.connect.overrides();
    // A command reads the config file only once, below, since it may be a pipe.
    let is_command = matches!(arguments.command, Some(Command::Headless(_) | Command::Manual(_)));
    if !is_command && overrides.ui_and_paths().is_ok_and(|(ui, _)| ui.local_time) {
        time::show_local_times();
    }
    let command = match arguments.command {
        None => return interactive::open(runtime, &overrides, arguments.view.place()?),
        Some(Command::Demo(demo)) => {
            let args::Demo { serve, view } = *demo;
            return interactive::demo(runtime, overrides, view.place()?.or(arguments.view.place()?), serve, console);
        }
        Some(Command::Manual(command)) => return manual::run(command, args::definition(), console),
        Some(Command::Headless(_) | Command::Mcp(_) | Command::Serve(_)) if arguments.view.is_given() => {
            let next_step = "Put the name after the command, as in `klane read TOPIC` or `klane group GROUP`.";
            return Err(Problem::new(
                ErrorCode::Usage,
                "-t, -g and their like open a view in the terminal UI",
                next_step,
            )
            .into());
        }
        Some(Command::Serve(arguments)) => return serve::run(runtime, &overrides, &arguments, console),
        Some(Command::Mcp(arguments)) => return mcp::run(runtime, &overrides, &arguments, console),
        Some(Command::Headless(command)) => *command,
    };
    if let Some(question) = arguments.question {
        console.begin(Document::report(question, &overrides));
    } else if arguments.output == Some(Output::Csv) {
        console.begin(Document::csv());
    }
    if let Headless::History(command) = &command
        && let Some(outcome) = history::run_alone(command, &overrides, console)
    {
        return outcome;
    }

    let settings = overrides.resolve()?;
    if settings.local_time {
        time::show_local_times();
    }
    let _log = log::start_if_asked(&settings.paths);
    console.document.iter_mut().for_each(|document| document.settle_on(&settings.cluster_name));
    let engine = Engine::new(settings, runtime.handle())?;
    engine.warnings().iter().for_each(|warning| console.warn(warning));
    let context = Context { engine: engine.clone(), console, interrupt: Interrupt::watch(runtime.handle()) };
    let outcome = runtime.block_on(dispatch(command, context));
    engine.store_names();
    outcome
}

async fn dispatch(command: Headless, context: Context<'_>) -> Outcome {
    match command {
        Headless::Topics { rate } => cluster::topics(context, rate.over).await,
        Headless::Topic { name, rate } => cluster::topic(context, &name, rate.over).await,
        Headless::Brokers => brokers::brokers(context).await,
        Headless::Broker { id } => brokers::broker(context, id).await,
        Headless::Unhealthy => brokers::unhealthy(context).await,
        Headless::Reassignments => reassignments::run(context).await,
        Headless::Connectors => connectors::connectors(context).await,
        Headless::Connector { name, trace } => connectors::connector(context, &name, trace).await,
        Headless::Acls => access::acls(context).await,
        Headless::Quotas => access::quotas(context).await,
        Headless::Users => access::users(context).await,
        Headless::Lanes => cluster::lanes(context).await,
        Headless::Doctor(arguments) => doctor::run(context, arguments).await,
        Headless::Groups => groups::groups(context).await,
        Headless::Group { name } => groups::group(context, &name).await,
        Headless::Read(arguments) => records::read(context, arguments).await,
        Headless::Search(arguments) => records::search(context, arguments).await,
        Headless::Get(arguments) => records::get(context, arguments).await,
        Headless::Export(arguments) => export::export(context, arguments).await,
        Headless::Tail(arguments) => tail::tail(context, arguments).await,
        Headless::Path(arguments) => produce_path::run(context, arguments).await,
        Headless::Diagnosis(command) => diagnosis::run(context, command).await,
        Headless::Trace(command) => trace::run(context, command).await,
        Headless::History(command) => history::run(context, command).await,
        Headless::Changes(command) => changes::run(context, command).await,
        Headless::Index(command) => index::run(context, command).await,
        Headless::Decoding(command) => decoding::run(context, command).await,
    }
}
