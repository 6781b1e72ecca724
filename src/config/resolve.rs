//! Precedence: named flags, then `-X`, then `-F`, then the config file.

use std::path::PathBuf;
use std::sync::Arc;

use super::decoding::{DecodingSettings, RegistryApi};
use super::file::{ClusterConfig, ConfigFile};
use super::metrics::MetricsUrls;
use super::properties::{BROKERS, is_of_registry};
use super::user_state::names::NameStore;
use super::{
    Address, ConnectionSettings, Isolation, Paths, Properties, PropertySource, Protection, Settings, UiConfig,
    bad_config,
};
use crate::model::{Problem, text};

/// What the user chose for this run, as typed.
#[derive(Clone, Default)]
pub struct CliOverrides {
    pub bootstrap: Option<String>,
    pub cluster: Option<String>,
    /// The id that the cluster must have.
    pub cluster_id: Option<String>,
    pub client_config: Option<PathBuf>,
    /// Each `key=value`.
    pub properties: Vec<String>,
    /// Each `ADVERTISED=ACTUAL`.
    pub broker_map: Vec<String>,
    pub registry: Option<String>,
    pub isolation: Option<Isolation>,
    pub writable: bool,
    pub attach: Option<String>,
    /// Whatever the config file says.
    pub no_attach: bool,
    pub metrics_url: Option<String>,
    /// A Kafka Connect worker's URL, or the name of one of the cluster's.
    pub connect: Option<String>,
    pub config_file: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
}

/// A cluster in the config file, with none of its secrets read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterEntry {
    pub name: String,
    /// `None` if its properties name the brokers.
    pub bootstrap: Option<String>,
    pub production: bool,
    pub color: Option<String>,
}

type ChosenCluster<'a> = Option<(&'a String, &'a ClusterConfig)>;

impl CliOverrides {
    /// Blocks while a command that gives a secret runs.
    pub fn resolve(&self) -> Result<Settings, Problem> {
        self.resolve_in(self.load()?)
    }

    /// By name.
    pub fn clusters(&self) -> Result<Vec<ClusterEntry>, Problem> {
        let entry = |(name, cluster): (String, ClusterConfig)| ClusterEntry {
            name,
            bootstrap: cluster.bootstrap.map(|list| Vec::from_iter(list.iter().map(Address::to_string)).join(",")),
            production: cluster.production,
            color: cluster.color,
        };
        Ok(self.load()?.clusters.into_iter().map(entry).collect())
    }

    /// Another cluster of the same config file. No login or address that was typed for this one goes with it.
    pub fn of_cluster(&self, name: &str) -> Self {
        Self {
            cluster: Some(name.to_owned()),
            isolation: self.isolation,
            config_file: self.config_file.clone(),
            data_dir: self.data_dir.clone(),
            ..Self::default()
        }
    }

    /// Whether this is a first run: no flag says where to connect, and the config file has no cluster.
    pub fn is_blank(&self) -> bool {
        self.names_no_cluster()
            && self.load().is_ok_and(|file| file.clusters.is_empty() && file.default_cluster.is_none())
    }

    /// Whether the config file has several clusters, and nothing says which.
    pub fn is_undecided(&self) -> bool {
        self.names_no_cluster()
            && self.load().is_ok_and(|file| file.clusters.len() > 1 && file.default_cluster.is_none())
    }

    /// Whether no flag says where to connect.
    pub fn names_no_cluster(&self) -> bool {
        self.bootstrap.is_none() && self.cluster.is_none() && self.client_config.is_none() && self.properties.is_empty()
    }

    /// What a front end needs before it has a cluster.
    pub fn ui_and_paths(&self) -> Result<(UiConfig, Paths), Problem> {
        Ok((self.load()?.ui, self.paths()?))
    }

    /// For a look that the user did not ask for. `None` if it would run a command, which might prompt them.
    pub fn quiet_connection(&self) -> Result<Option<ConnectionSettings>, Problem> {
        let file = self.load()?;
        let (chosen, mut properties) = self.gather(&file)?;
        properties.take_all(is_of_registry);
        if properties.runs_a_command() {
            return Ok(None);
        }
        properties.read_secrets()?;
        self.connection(chosen.map_or(&ClusterConfig::default(), |(_, cluster)| cluster), properties, &file).map(Some)
    }

    /// An entry's own addresses, with none of its secrets read.
    pub(super) fn route_of(&self, name: &str, file: &ConfigFile) -> Option<ConnectionSettings> {
        let overrides = self.of_cluster(name);
        let (chosen, properties) = overrides.gather(file).ok()?;
        overrides.connection(chosen?.1, properties, file).ok()
    }

    /// Where the names that were last seen on the chosen cluster are kept. It reads no secret.
    pub fn name_store(&self) -> Result<NameStore, Problem> {
        let file = self.load()?;
        let (chosen, properties) = self.gather(&file)?;
        let connection =
            self.connection(chosen.map_or(&ClusterConfig::default(), |(_, cluster)| cluster), properties, &file)?;
        Ok(NameStore::new(&self.paths()?.data_dir, chosen.map(|(name, _)| name.as_str()), &connection.bootstrap[0]))
    }

    fn paths(&self) -> Result<Paths, Problem> {
        Paths::resolve(self.config_file.as_deref(), self.data_dir.as_deref())
    }

    pub(super) fn config_path(&self) -> Result<PathBuf, Problem> {
        self.config_file.clone().map_or_else(|| Ok(self.paths()?.config_dir.join("config.toml")), Ok)
    }

    fn load(&self) -> Result<ConfigFile, Problem> {
        match self.config_path()? {
            path if self.config_file.is_some() || path.exists() => ConfigFile::load(&path),
            path => ConfigFile::parse(&path, String::new()),
        }
    }

    pub(super) fn resolve_in(&self, file: ConfigFile) -> Result<Settings, Problem> {
        let file = Arc::new(file);
        let paths = self.paths()?;
        let no_cluster = ClusterConfig::default();
        let (chosen, mut properties) = self.gather(&file)?;
        let cluster = chosen.map_or(&no_cluster, |(_, cluster)| cluster);
        properties.read_secrets()?;
        let mut decoding =
            DecodingSettings::resolve(cluster, &file, self.registry.as_deref(), &mut properties, &paths)?;
        let is_redirected = self.bootstrap.is_some()
            || properties.get("bootstrap.servers").is_some_and(|list| list.source == PropertySource::Flag)
            || self.client_config.is_some();
        let connection = self.connection(cluster, properties, &file)?;
        if let Some(RegistryApi::Glue(glue)) = decoding.registry.as_mut().map(|registry| &mut registry.api) {
            glue.brokers = connection.addresses();
        }
        let name = chosen.map(|(name, _)| name.as_str());
        let protection = Arc::new(Protection::new(self, file.clone(), &paths, name, &connection)?);
        let connection = ConnectionSettings { protection, ..connection };
        let attach = self.attach.as_ref().or(cluster.attach.as_ref()).filter(|_| !self.no_attach);
        Ok(Settings {
            cluster_name: name.map_or_else(|| connection.bootstrap[0].to_string(), str::to_owned),
            is_listed: chosen.is_some(),
            // The entry allows changes to its own brokers, and flags may have led to others.
            writable: self.writable || cluster.writable == Some(true) && !is_redirected,
            attach: attach.map(|topic| topic.trim().into()),
            color: cluster.color.clone(),
            local_time: file.ui.local_time,
            connection,
            decoding,
            connect: cluster.connect.resolve(self.connect.as_deref(), &file, &paths)?,
            metrics: MetricsUrls::resolve(self.metrics_url.as_deref(), &cluster.metrics_url)?,
            history: file.history.clone(),
            index: file.index.clone(),
            tuning: file.tuning.clone(),
            paths,
        })
    }

    /// The cluster, and the properties from all places.
    fn gather<'a>(&self, file: &'a ConfigFile) -> Result<(ChosenCluster<'a>, Properties), Problem> {
        let mut flags = Properties::default();
        self.properties.iter().try_for_each(|assignment| flags.set_from_flag(assignment))?;
        let mut own = self
            .client_config
            .as_ref()
            .map_or_else(|| Ok(Properties::default()), |path| Properties::from_file(path, &flags))?;
        own.extend(flags.clone());
        // A service's own file is never about the default cluster, even where it leaves its brokers out.
        let names_brokers =
            self.bootstrap.is_some() || own.get(BROKERS).is_some() || own.required.contains_key(BROKERS);
        let chosen = self.choose_cluster(file, names_brokers)?;

        let mut properties = Properties::default();
        if let Some((_, cluster)) = chosen {
            let mut written = Properties::default();
            file.add_properties(cluster, &mut written)?;
            if let Some(path) = &cluster.client_config {
                let mut arguments = written.clone();
                arguments.extend(flags);
                properties = Properties::from_file(&self.paths()?.locate(path), &arguments)?;
            }
            properties.extend(written);
            // Within the config file, too, a named setting wins over a property.
            if cluster.bootstrap.is_some() {
                properties.take(BROKERS);
            }
            if cluster.isolation.is_some() {
                properties.take("isolation.level");
            }
        }
        properties.extend(own);
        if self.bootstrap.is_some() {
            properties.take(BROKERS);
        }
        if self.client_config.is_some() || chosen.is_some_and(|(_, cluster)| cluster.client_config.is_some()) {
            properties.take_all(|key| key.starts_with("spring."));
        }
        Ok((chosen, properties))
    }

    /// With brokers named on the command line there is no default: its password must not go to another cluster.
    fn choose_cluster<'a>(&self, file: &'a ConfigFile, names_brokers: bool) -> Result<ChosenCluster<'a>, Problem> {
        let default = file.default_cluster.as_ref().filter(|_| !names_brokers);
        let Some(name) = self.cluster.as_ref().or(default) else {
            return Ok(file.clusters.first_key_value().filter(|_| file.clusters.len() == 1 && !names_brokers));
        };
        file.clusters.get_key_value(name).map(Some).ok_or_else(|| {
            let names = || file.clusters.keys().map(String::as_str);
            let next_step = match text::near_misses(name, names()).first() {
                Some(near) => format!("Did you mean `{near}`?"),
                None if file.clusters.is_empty() => format!("Add [clusters.{name}] to it, or give -b HOST:PORT."),
                None => format!("It has: {}.", names().collect::<Vec<_>>().join(", ")),
            };
            bad_config(format!("{} has no cluster `{name}`", file.path.display()), next_step)
        })
    }

    fn connection(
        &self,
        cluster: &ClusterConfig,
        mut properties: Properties,
        file: &ConfigFile,
    ) -> Result<ConnectionSettings, Problem> {
        let example = "Write it like broker-1:9092,broker-2:9092.";
        let bootstrap = match (&self.bootstrap, properties.take("bootstrap.servers"), &cluster.bootstrap) {
            (Some(list), ..) => {
                Address::parse_list(list).map_err(|cause| bad_config(format!("-b: {cause}"), example))?
            }
            (_, Some(list), _) => Address::parse_list(&list.fetch()?).map_err(|cause| list.problem(cause, example))?,
            (.., Some(addresses)) => addresses.clone(),
            _ => return Err(properties.required.remove(BROKERS).unwrap_or_else(|| self.no_brokers(file))),
        };
        properties.required.remove(BROKERS);
        if let Some((_, problem)) = properties.required.iter().find(|(key, _)| properties.filled(key).is_none()) {
            return Err(problem.clone());
        }
        let isolation = match (self.isolation, properties.take("isolation.level")) {
            (Some(isolation), _) => isolation,
            (_, Some(level)) => level.fetch()?.parse().map_err(|cause| level.problem(cause, "Choose one of them."))?,
            _ => cluster.isolation.unwrap_or_default(),
        };
        let mut broker_map = cluster.broker_map.clone();
        for pair in &self.broker_map {
            let (advertised, actual) = parse_mapping(pair).map_err(|cause| {
                bad_config(format!("--broker-map: {cause}"), "Write it like kafka-1:9092=localhost:19092.")
            })?;
            broker_map.insert(advertised, actual);
        }
        Ok(ConnectionSettings { bootstrap, broker_map, isolation, properties, protection: Arc::default() })
    }

    fn no_brokers(&self, file: &ConfigFile) -> Problem {
        if let Some(path) = &self.client_config {
            let cause = format!("no brokers were given, and {} does not set {BROKERS}", path.display());
            return bad_config(cause, "Add that to it, or give -b HOST:PORT.");
        }
        let names: Vec<&str> = file.clusters.keys().map(String::as_str).collect();
        let next_step = if names.len() > 1 {
            format!("Give -b HOST:PORT, or -c with a cluster that sets `bootstrap`: {}.", names.join(", "))
        } else {
            "Give -b HOST:PORT, or try `klane demo`, which needs no cluster.".to_owned()
        };
        bad_config("no brokers were given", next_step)
    }
}

fn parse_mapping(pair: &str) -> Result<(Address, Address), String> {
    let (advertised, actual) = pair.split_once('=').ok_or_else(|| format!("`{pair}` has no `=`"))?;
    Ok((advertised.parse()?, actual.parse()?))
}
