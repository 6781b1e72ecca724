//! A form for a new connection. It is saved only once it has passed the doctor's checks.

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use super::checkup::{Checkup, Outcome, Report, examine};
use crate::config::{Address, CliOverrides, NewCluster, Saved, Settings};
use crate::engine::Engine;
use crate::model::Problem;
use crate::tui::Destination;
use crate::tui::form::{Field, Form, Touch};
use crate::tui::keys::{Command, Context, Invocation};
use crate::tui::state::{Answers, Desk, Effect, Sheet, State, Tone};
use crate::tui::widgets::{Canvas, Panel};

const NONE: &str = "none";
const IN_THE_FILE: &str = "in the config file";
/// Lines that the test keeps on a small screen, where the form scrolls instead.
const LEAST_TEST_HEIGHT: u16 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Id {
    Brokers,
    Name,
    Encryption,
    Ca,
    Login,
    User,
    Password,
    Keep,
    ClientConfig,
    Registry,
    Production,
}

enum Progress {
    Editing,
    Testing(Checkup),
    Saving(Answers<Result<(Settings, Saved), Problem>>),
    /// The session is opening it.
    Saved,
}

pub struct Connect {
    form: Form<Id>,
    progress: Progress,
}

impl Connect {
    pub fn new() -> Self {
        let fields = vec![
            Field::text(Id::Brokers, "Brokers", "host:9092").help("One is enough; klane learns the others from it."),
            Field::text(Id::Name, "Name", "the first broker's host").help("For :ctx, and for -c on the command line."),
            Field::choice(Id::Encryption, "Encryption", vec![NONE, "TLS"]),
            Field::text(Id::Ca, "CA file", "the system's authorities").help("A PEM file, or a trust store."),
            Field::choice(Id::Login, "Login", [NONE].into_iter().chain(NewCluster::MECHANISMS).collect())
                .help("For certificates, OAuth, MSK or Kerberos, give a properties file below."),
            Field::text(Id::User, "User", ""),
            Field::secret(Id::Password, "Password"),
            Field::choice(Id::Keep, "Keep it", vec!["in memory", IN_THE_FILE]).help(
                "If the file lacks it, later runs read it from an environment variable. Only you can read the file.",
            ),
            Field::text(Id::ClientConfig, "Properties", "no file")
                .help("The path of a Java or kcat properties file. It can stand for all the fields above."),
            Field::text(Id::Registry, "Registry", "no schema registry").help("Such as https://registry:8081."),
            Field::choice(Id::Production, "Production", vec!["no", "yes"]).help("It then has a colour of its own."),
        ];
        let mut connect = Self { form: Form::new(fields), progress: Progress::Editing };
        connect.touched(Touch::Changed);
        connect
    }

    fn touched(&mut self, touch: Touch) {
        if touch == Touch::Changed {
            self.progress = Progress::Editing;
            self.form.show(Id::Ca, self.form.value(Id::Encryption) != NONE);
            let logs_in = self.form.value(Id::Login) != NONE;
            [Id::User, Id::Password, Id::Keep].into_iter().for_each(|id| self.form.show(id, logs_in));
        }
    }

    /// The error names the field to mend.
    fn cluster(&self) -> Result<NewCluster, (Id, String)> {
        let typed = |id| self.form.value(id).trim().to_owned();
        let brokers = match (typed(Id::Brokers).as_str(), typed(Id::ClientConfig).as_str()) {
            ("", "") => {
                return Err((Id::Brokers, "Give a broker, such as localhost:9092, or a properties file.".into()));
            }
            ("", _) => Vec::new(),
            (list, _) => Address::parse_list(list).map_err(|cause| (Id::Brokers, cause))?,
        };
        let mechanism = Some(typed(Id::Login)).filter(|login| login != NONE);
        if let Some(id) = [Id::User, Id::Password].into_iter().find(|&id| self.form.value(id).is_empty())
            && let Some(mechanism) = mechanism
        {
            return Err((id, format!("{mechanism} needs a user and a password.")));
        }
        let host = || brokers.first().map(|broker| broker.host.clone());
        Ok(NewCluster {
            name: Some(typed(Id::Name)).filter(|name| !name.is_empty()).or_else(host).unwrap_or_default(),
            bootstrap: typed(Id::Brokers),
            tls: typed(Id::Encryption) != NONE,
            ca: typed(Id::Ca),
            mechanism: mechanism.unwrap_or_default(),
            username: typed(Id::User),
            password: self.form.value(Id::Password).into(),
            save_password: typed(Id::Keep) == IN_THE_FILE,
            client_config: typed(Id::ClientConfig),
            registry: typed(Id::Registry),
            production: typed(Id::Production) == "yes",
        })
    }

    fn has_passed(&self) -> bool {
        matches!(&self.progress, Progress::Testing(checkup) if checkup.outcome() == Outcome::Passed)
    }

    fn is_committed(&self) -> bool {
        matches!(self.progress, Progress::Saving(_) | Progress::Saved)
    }

    fn accept(&mut self, desk: &mut Desk) {
        let choices = desk.setup.site.choices.clone();
        match (self.cluster(), &self.progress) {
            (Err((id, fault)), _) => self.form.refuse(id, fault),
            (_, Progress::Testing(checkup)) if checkup.outcome() == Outcome::Running => {}
            (Ok(cluster), _) if self.has_passed() => self.progress = save(choices, cluster, desk),
            (Ok(cluster), _) => self.progress = test(choices, cluster, desk),
        }
    }
}

fn test(choices: CliOverrides, cluster: NewCluster, desk: &mut Desk) -> Progress {
    Progress::Testing(Checkup::new(desk.effects.ask_alone(|replies| async move {
        let runtime = Handle::current();
        match spawn_blocking(move || Engine::new(choices.try_cluster(&cluster)?, &runtime)).await {
            Ok(Ok(engine)) => examine(&engine, &replies).await,
            Ok(Err(problem)) => replies.send(Report::Refused(problem)).await,
            Err(_) => {}
        }
    })))
}

fn save(choices: CliOverrides, cluster: NewCluster, desk: &mut Desk) -> Progress {
    Progress::Saving(
        desk.effects.compute(move || Ok((choices.try_cluster(&cluster)?, choices.save_cluster(&cluster)?))),
    )
}

impl Sheet for Connect {
    fn crumb(&self) -> String {
        "new connection".into()
    }

    fn context(&self) -> Context {
        Context::Prompt
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let accept = if self.has_passed() { "save and open" } else { "test" };
        let mut hints = vec![(Command::Accept, accept), (Command::Complete, "next field"), (Command::Cancel, "cancel")];
        hints.extend(self.form.is_on_choice().then_some((Command::CharRight, "choose")));
        hints
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, desk: &mut Desk) -> bool {
        match command {
            Command::Cancel => return false,
            _ if self.is_committed() => {}
            Command::Accept => self.accept(desk),
            _ => {
                let touch = self.form.run(command);
                self.touched(touch);
            }
        }
        true
    }

    fn type_in(&mut self, text: &str, _: &mut Desk) {
        if !self.is_committed() {
            let touch = self.form.type_in(text);
            self.touched(touch);
        }
    }

    fn settle(&mut self, desk: &mut Desk) {
        match &mut self.progress {
            Progress::Editing | Progress::Saved => {}
            Progress::Testing(checkup) => checkup.collect(),
            Progress::Saving(outcome) => match outcome.next() {
                None => {}
                Some(Ok((settings, saved))) => {
                    desk.effects.push(Effect::Switch(Destination::Added(Box::new(settings), saved)));
                    self.progress = Progress::Saved;
                }
                Some(Err(problem)) => {
                    desk.say(Tone::Error, problem.to_string());
                    self.progress = Progress::Editing;
                }
            },
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let room = if let Progress::Testing(_) = self.progress { LEAST_TEST_HEIGHT } else { 0 };
        let form_height = (self.form.height() + 2).min(area.height.saturating_sub(room));
        let [upper, lower] = Layout::vertical([Constraint::Length(form_height), Constraint::Fill(1)]).areas(area);
        let panel = Panel { title: canvas.title("New connection"), focused: true, ..Panel::default() };
        let inside = canvas.panel(upper, panel);
        let cursor = self.form.draw(canvas, Rect { width: inside.width.saturating_sub(1), ..inside });
        if lower.height < 3 {
            return cursor;
        }
        let accept = state.way_to(Command::Accept);
        let mut panel = Panel { title: canvas.title("Test"), ..Panel::default() };
        if let Progress::Testing(checkup) = &self.progress {
            panel.status = checkup.status(canvas);
            panel.note =
                canvas.title(if self.has_passed() { format!("{accept} saves it and opens it") } else { String::new() });
        }
        let inside = canvas.panel(lower, panel);
        let words = match &self.progress {
            Progress::Testing(checkup) => {
                let inside = inside.inner(Margin::new(1, 0));
                canvas.lines(inside, &checkup.lines(canvas, inside.width.into(), inside.height.into()));
                return cursor;
            }
            Progress::Editing => format!("{accept} tests the connection. Nothing is saved until it has passed."),
            Progress::Saving(_) => format!("Saving{}", canvas.glyphs.ellipsis),
            Progress::Saved => "Saved".into(),
        };
        canvas.placard(inside, &[(words, canvas.theme.muted)]);
        cursor
    }
}
