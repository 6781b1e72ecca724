//! What each of the doctor's steps asks, and what it makes of the answer.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::{CheckId, CheckResult, off_thread};
use crate::config::Address;
use crate::engine::Engine;
use crate::kafka::{Client, ClientSettings, KafkaError};
use crate::model::{ErrorCode, Problem, text};
use crate::projection::Broker;

const WARNING_DAYS: i32 = 14;

/// What the doctor's checks have learnt of the connection so far.
pub struct DoctorContext {
    engine: Engine,
    client_settings: Arc<ClientSettings>,
    client: Client,
    /// The bootstrap addresses that have passed every step so far. Never empty.
    addresses: Vec<Address>,
    brokers: Vec<Broker>,
}

impl DoctorContext {
    pub async fn new(engine: Engine) -> Result<Self, Problem> {
        let connection = engine.settings().connection.clone();
        let client_settings = Arc::new(off_thread(move || ClientSettings::new(&connection)).await?.0);
        let client = Client::new(client_settings.clone(), engine.settings().tuning.request_timeout);
        Ok(Self {
            engine,
            addresses: client_settings.bootstrap().to_vec(),
            client_settings,
            client,
            brokers: Vec::new(),
        })
    }

    pub async fn check(&mut self, step: CheckId) -> Result<CheckResult, Problem> {
        match step {
            CheckId::Name => self.name().await,
            CheckId::Tcp => self.tcp().await,
            CheckId::Tls => self.tls().await,
            CheckId::Login => self.login().await,
            CheckId::Brokers => self.brokers().await,
            CheckId::Rights => self.rights().await,
            CheckId::Registry => self.registry().await,
            CheckId::Masks => super::masks::check(&self.engine).await,
        }
    }

    /// Keeps the addresses that passed. One is enough to go on with, so the others' failure is only a warning.
    fn keep_working_addresses<T>(
        &mut self,
        outcomes: Vec<Result<T, KafkaError>>,
        judge: impl FnOnce(&Address, T) -> CheckResult,
    ) -> Result<CheckResult, Problem> {
        let mut passed = Vec::new();
        let mut faults = Vec::new();
        for (address, outcome) in self.addresses.iter().zip(outcomes) {
            match outcome {
                Ok(found) => passed.push((address.clone(), found)),
                Err(fault) => faults.push(Problem::from(fault)),
            }
        }
        self.addresses = passed.iter().map(|(address, _)| address.clone()).collect();
        match (passed.into_iter().next(), faults.into_iter().next()) {
            (Some((address, found)), None) => Ok(judge(self.client_settings.dialled(&address), found)),
            (Some(_), Some(problem)) => Ok(CheckResult::Warning(problem)),
            (None, problem) => Err(problem.unwrap_or_else(|| KafkaError::NoLeader.into())),
        }
    }

    async fn name(&mut self) -> Result<CheckResult, Problem> {
        let outcomes = join_all(self.addresses.iter().map(|address| self.client.check_name(address))).await;
        self.keep_working_addresses(outcomes, |address, found| {
            match joined(found.iter().collect::<BTreeSet<_>>(), ", ") {
                same if same == address.host => CheckResult::Ok(format!("{same} needs no look-up")),
                found => CheckResult::Ok(format!("{} is {found}", address.host)),
            }
        })
    }

    async fn tcp(&mut self) -> Result<CheckResult, Problem> {
        let outcomes = join_all(self.addresses.iter().map(|address| timed(self.client.check_tcp(address, None)))).await;
        self.keep_working_addresses(outcomes, |address, took| {
            CheckResult::Ok(format!("{address} answered in {}", text::span(took)))
        })
    }

    async fn tls(&mut self) -> Result<CheckResult, Problem> {
        let outcomes = join_all(self.addresses.iter().map(|address| self.client.check_greeting(address))).await;
        let unchecked = self.client_settings.skips_verification();
        self.keep_working_addresses(outcomes, |_, secured| {
            let Some(secured) = secured else { return CheckResult::Skipped("not used on this port") };
            let detail = format!("{}, with a certificate for {}", secured.protocol, secured.names);
            match secured.days_left {
                _ if unchecked => CheckResult::Warning(Problem::new(
                    ErrorCode::Tls,
                    format!("{detail}, which was not checked"),
                    "Remove enable.ssl.certificate.verification=false, and set ssl.ca.location.",
                )),
                Some(days @ ..WARNING_DAYS) => CheckResult::Warning(Problem::new(
                    ErrorCode::Tls,
                    format!("{detail}, which runs out within {}", counted(days.max(0) as usize + 1, "day")),
                    "Have the broker's certificate renewed.",
                )),
                _ => CheckResult::Ok(detail),
            }
        })
    }

    /// At one address only: trying a refused password at each could lock the account.
    async fn login(&mut self) -> Result<CheckResult, Problem> {
        let client_settings = self.client_settings.clone();
        let how = off_thread(move || client_settings.prepare_login()).await?;
        self.client.check_login(&self.addresses[0], None).await?;
        Ok(how.map_or(CheckResult::Skipped("none is needed"), CheckResult::Ok))
    }

    async fn brokers(&mut self) -> Result<CheckResult, Problem> {
        self.brokers = self.client.metadata(Some(&[])).await?.topology.brokers;
        let reach = |broker: &'_ Broker| (broker.address.clone(), Some(broker.id));
        let targets: Vec<_> = self.brokers.iter().map(reach).collect();
        let outcomes = join_all(targets.iter().map(|(address, id)| self.client.check_login(address, *id))).await;
        let faults: Vec<KafkaError> = outcomes.into_iter().filter_map(Result::err).collect();
        if let Some(first) = faults.first() {
            return Err(unreached(first, &faults, self.brokers.len()));
        }
        // With TLS, a proxy can tell the brokers apart by the name that the client asks for.
        let places: BTreeSet<&Address> =
            targets.iter().map(|(address, _)| self.client_settings.dialled(address)).collect();
        if places.len() < targets.len() && !self.client_settings.uses_tls() {
            let cause = "several brokers are mapped to one address, so only one of them is really reached";
            let next_step = "Give each broker a tunnel of its own.";
            return Ok(CheckResult::Warning(Problem::new(ErrorCode::BadConfig, cause, next_step)));
        }
        let list = joined(self.brokers.iter().map(|broker| format!("{} at {}", broker.id, broker.address)), ", ");
        Ok(CheckResult::Ok(format!("{} reached: {list}", counted(self.brokers.len(), "broker"))))
    }

    async fn rights(&mut self) -> Result<CheckResult, Problem> {
        let ids: Vec<i32> = self.brokers.iter().map(|broker| broker.id).collect();
        let (topics, groups) = tokio::join!(self.client.check_topic_rights(), self.client.list_groups(&ids));
        let (topics, groups) =
            (topics?, groups.into_iter().map(|list| Ok(list?.len())).sum::<Result<usize, KafkaError>>());
        let groups = groups.map_or_else(
            |fault| format!("groups cannot be listed: {}", Problem::from(fault).cause),
            |count| format!("{} visible", counted(count, "group")),
        );
        let readable = topics.readable.map(|count| format!(", {count} readable")).unwrap_or_default();
        let detail = format!("{} visible{readable}; {groups}", counted(topics.visible, "topic"));
        let problem = |next_step| Problem::new(ErrorCode::Denied, &detail, next_step);
        match (topics.visible, topics.readable) {
            (0, _) => {
                Ok(CheckResult::Warning(problem("If the cluster has topics, ask for Describe and Read on them.")))
            }
            (_, Some(0)) => Err(problem("Ask for Read on the topics. klane needs no right on any group to read.")),
            _ => Ok(CheckResult::Ok(detail)),
        }
    }

    async fn registry(&mut self) -> Result<CheckResult, Problem> {
        let subjects = self.engine.check_registry().await.transpose()?;
        Ok(subjects.map_or(CheckResult::Skipped("none is set"), |count| CheckResult::Ok(counted(count, "subject"))))
    }
}

/// Names every address that needs a tunnel at once, so that the user does not find them one run at a time.
fn unreached(first: &KafkaError, faults: &[KafkaError], brokers: usize) -> Problem {
    let mut problem = Problem::from(first.clone());
    let unmapped = faults.iter().filter_map(|fault| match fault {
        KafkaError::Unreachable { address, broker: Some(_), .. } => Some(format!("--broker-map {address}=HOST:PORT")),
        _ => None,
    });
    if faults.len() > 1 {
        problem.cause = format!("{} of {brokers} brokers failed; {}", faults.len(), problem.cause);
        if matches!(first, KafkaError::Unreachable { broker: Some(_), .. }) {
            problem.next_step =
                format!("Check that they are up. Behind tunnels, give {}.", joined(unmapped, " ")).into();
        }
    }
    problem
}

async fn timed(step: impl Future<Output = Result<(), KafkaError>>) -> Result<Duration, KafkaError> {
    let began = Instant::now();
    step.await.map(|()| began.elapsed())
}

fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
