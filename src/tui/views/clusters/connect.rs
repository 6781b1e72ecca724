//! A form for a new connection. It is saved only once it has passed the doctor's checks.

use tokio::runtime::Handle;

use crate::config::{Address, CliOverrides, NewCluster, SavedCluster, Settings};
use crate::engine::Engine;
use crate::tui::prelude::*;
use crate::tui::views::doctor::{CheckEvent, CheckOutcome, ConnectionCheck, examine};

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

enum Phase {
    Editing,
    Testing(ConnectionCheck),
    Saving(TaskReceiver<Result<(Settings, SavedCluster), Problem>>),
    /// The session is opening it.
    Saved,
}

/// The form for a new connection, and its test.
pub struct ConnectView {
    form: Form<Id>,
    phase: Phase,
}

impl ConnectView {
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
                .help("The path of a Java or kcat properties file. It can replace all the fields above."),
            Field::text(Id::Registry, "Registry", "no schema registry").help("Such as https://registry:8081."),
            Field::choice(Id::Production, "Production", vec!["no", "yes"]).help("It then has a colour of its own."),
        ];
        let mut connect = Self { form: Form::new(fields), phase: Phase::Editing };
        connect.on_change(FormChange::Changed);
        connect
    }

    fn on_change(&mut self, change: FormChange) {
        if change == FormChange::Changed {
            self.phase = Phase::Editing;
            self.form.show(Id::Ca, self.form.value(Id::Encryption) != NONE);
            let logs_in = self.form.value(Id::Login) != NONE;
            [Id::User, Id::Password, Id::Keep].into_iter().for_each(|id| self.form.show(id, logs_in));
        }
    }

    /// The error names the field to correct.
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
        matches!(&self.phase, Phase::Testing(check) if check.outcome() == CheckOutcome::Passed)
    }

    fn is_committed(&self) -> bool {
        matches!(self.phase, Phase::Saving(_) | Phase::Saved)
    }

    fn accept(&mut self, cx: &mut ViewContext) {
        let overrides = cx.setup.cluster.overrides.clone();
        match (self.cluster(), &self.phase) {
            (Err((id, reason)), _) => self.form.refuse(id, reason),
            (_, Phase::Testing(check)) if check.outcome() == CheckOutcome::Running => {}
            (Ok(cluster), _) if self.has_passed() => {
                self.phase = Phase::Saving(cx.effects.start(SaveConnection(overrides, cluster)))
            }
            (Ok(cluster), _) => {
                let events = cx.effects.start(TestConnection(overrides, cluster));
                self.phase = Phase::Testing(ConnectionCheck::new(events));
            }
        }
    }
}

impl View for ConnectView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["new connection".into()]
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Prompt
    }

    fn hints(&self, _: &State) -> Hints {
        let accept = if self.has_passed() { "save and open" } else { "test" };
        let is_on_choice = self.form.is_on_choice();
        hints![Accept => accept, Complete => "next field", Cancel => "cancel", CharRight if is_on_choice => "choose"]
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, cx: &mut ViewContext) -> bool {
        match command {
            Command::Cancel => return false,
            _ if self.is_committed() => {}
            Command::Accept => self.accept(cx),
            _ => {
                let change = self.form.run(command);
                self.on_change(change);
            }
        }
        true
    }

    fn type_in(&mut self, text: &str, _: &mut ViewContext) {
        if !self.is_committed() {
            let change = self.form.type_in(text);
            self.on_change(change);
        }
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        match &mut self.phase {
            Phase::Editing | Phase::Saved => {}
            Phase::Testing(check) => check.collect(),
            Phase::Saving(outcome) => match outcome.next() {
                None => {}
                Some(Ok((settings, saved))) => {
                    cx.then(|state| state.leave(Effect::Switch(Destination::Added(Box::new(settings), saved))));
                    self.phase = Phase::Saved;
                }
                Some(Err(problem)) => {
                    cx.say_as(MessageLevel::Error, &problem);
                    self.phase = Phase::Editing;
                }
            },
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let room = if let Phase::Testing(_) = self.phase { LEAST_TEST_HEIGHT } else { 0 };
        let form_height = (self.form.height() + 2).min(area.height.saturating_sub(room));
        let [upper, lower] = Layout::vertical([Constraint::Length(form_height), Constraint::Fill(1)]).areas(area);
        let panel = canvas.titled("New connection", true);
        let inside = canvas.panel(upper, panel);
        self.form.draw(canvas, Rect { width: inside.width.saturating_sub(1), ..inside });
        if lower.height < 3 {
            return;
        }
        let accept = state.shortcut(Command::Accept);
        let mut panel = canvas.titled("Test", false);
        if let Phase::Testing(check) = &self.phase {
            panel.status = check.status(canvas);
            panel.note =
                canvas.title(if self.has_passed() { format!("{accept} saves it and opens it") } else { String::new() });
        }
        let inside = canvas.panel(lower, panel);
        let words = match &self.phase {
            Phase::Testing(check) => {
                let inside = inside.inner(Margin::new(1, 0));
                canvas.lines(inside, &check.lines(canvas, inside.width.into(), inside.height.into()));
                return;
            }
            Phase::Editing => format!("{accept} tests the connection. Nothing is saved until it has passed."),
            Phase::Saving(_) => format!("Saving{}", canvas.glyphs.ellipsis),
            Phase::Saved => "Saved".into(),
        };
        canvas.placeholder(inside, &[(words, canvas.theme.muted)]);
    }
}

struct TestConnection(CliOverrides, NewCluster);

impl Task for TestConnection {
    type Output = CheckEvent;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let Self(overrides, cluster) = self;
        let runtime = Handle::current();
        Some(match blocking(move || Engine::new(overrides.try_cluster(&cluster)?, &runtime)).await? {
            Ok(engine) => examine(&engine, &cx).await,
            Err(problem) => CheckEvent::Refused(problem),
        })
    }
}

struct SaveConnection(CliOverrides, NewCluster);

impl Task for SaveConnection {
    type Output = Result<(Settings, SavedCluster), Problem>;
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        let Self(overrides, cluster) = self;
        blocking(move || Ok((overrides.try_cluster(&cluster)?, overrides.save_cluster(&cluster)?))).await
    }
}
