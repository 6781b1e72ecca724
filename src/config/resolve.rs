//! Precedence: named flags, then `-X`, then `-F`, then the config file.

use std::path::PathBuf;

use super::decoding::Decoding;
use super::file::{Cluster, ConfigFile};
use super::{Address, Connection, Isolation, Paths, Properties, Settings};
use crate::model::Problem;
use crate::text;

/// What the user chose for this run, as typed.
#[derive(Clone, Default)]
pub struct Choices {
    pub bootstrap: Option<String>,
    pub cluster: Option<String>,
    pub client_config: Option<PathBuf>,
    /// Each `key=value`.
    pub properties: Vec<String>,
    /// Each `ADVERTISED=ACTUAL`.
    pub broker_map: Vec<String>,
    pub registry: Option<String>,
    pub isolation: Option<Isolation>,
    pub config_file: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
}

impl Choices {
    pub fn resolve(&self) -> Result<Settings, Problem> {
        let paths = Paths::resolve(self.config_file.as_deref(), self.data_dir.as_deref())?;
        let usual_file = paths.config_dir.join("config.toml");
        let file = match &self.config_file {
            Some(path) => ConfigFile::load(path)?,
            None if usual_file.exists() => ConfigFile::load(&usual_file)?,
            None => ConfigFile::default(),
        };

        let own = self.own_properties()?;
        let names_brokers = self.bootstrap.is_some() || own.get("bootstrap.servers").is_some();
        let chosen = self.choose_cluster(&file, names_brokers, &usual_file)?;
        let no_cluster = Cluster::default();
        let cluster = chosen.map_or(&no_cluster, |(_, cluster)| cluster);

        let mut properties = Properties::default();
        if let Some(path) = &cluster.client_config {
            properties.set_from_file(&paths.locate(path))?;
        }
        file.add_properties(cluster, &mut properties)?;
        // Within the config file, too, a named setting wins over a property.
        if cluster.bootstrap.is_some() {
            properties.take("bootstrap.servers");
        }
        if cluster.isolation.is_some() {
            properties.take("isolation.level");
        }
        properties.extend(own);

        let decoding = Decoding::resolve(cluster, &file, self.registry.as_deref(), &mut properties, &paths)?;
        let connection = self.connection(cluster, properties, &file)?;
        let cluster_name = chosen.map_or_else(|| connection.bootstrap[0].to_string(), |(name, _)| name.clone());
        Ok(Settings { cluster_name, connection, decoding, index: file.index, tuning: file.tuning, ui: file.ui, paths })
    }

    fn own_properties(&self) -> Result<Properties, Problem> {
        let mut properties = Properties::default();
        if let Some(path) = &self.client_config {
            properties.set_from_file(path)?;
        }
        self.properties.iter().try_for_each(|assignment| properties.set_from_flag(assignment))?;
        Ok(properties)
    }

    /// With brokers named on the command line there is no default: its password must not go to another cluster.
    fn choose_cluster<'a>(
        &self,
        file: &'a ConfigFile,
        names_brokers: bool,
        usual_file: &std::path::Path,
    ) -> Result<Option<(&'a String, &'a Cluster)>, Problem> {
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
            let path = self.config_file.as_deref().unwrap_or(usual_file);
            Problem::new("bad_config", format!("{} has no cluster `{name}`", path.display()), next_step)
        })
    }

    fn connection(
        &self,
        cluster: &Cluster,
        mut properties: Properties,
        file: &ConfigFile,
    ) -> Result<Connection, Problem> {
        let example = "Write it like broker-1:9092,broker-2:9092.";
        let bootstrap = match (&self.bootstrap, properties.take("bootstrap.servers"), &cluster.bootstrap) {
            (Some(list), ..) => Address::parse_list(list)
                .map_err(|cause| Problem::new("bad_config", format!("-b: {cause}"), example))?,
            (_, Some(list), _) => Address::parse_list(list.expose()).map_err(|cause| list.problem(cause, example))?,
            (.., Some(addresses)) => addresses.clone(),
            _ => return Err(no_brokers(file)),
        };
        let isolation = match (self.isolation, properties.take("isolation.level")) {
            (Some(isolation), _) => isolation,
            (_, Some(level)) => level.expose().parse().map_err(|cause| level.problem(cause, "Choose one of them."))?,
            _ => cluster.isolation.unwrap_or_default(),
        };
        let mut broker_map = cluster.broker_map.clone();
        for pair in &self.broker_map {
            let (advertised, actual) = parse_mapping(pair).map_err(|cause| {
                Problem::new(
                    "bad_config",
                    format!("--broker-map: {cause}"),
                    "Write it like kafka-1:9092=localhost:19092.",
                )
            })?;
            broker_map.insert(advertised, actual);
        }
        Ok(Connection { bootstrap, broker_map, isolation, properties })
    }
}

fn parse_mapping(pair: &str) -> Result<(Address, Address), String> {
    let (advertised, actual) = pair.split_once('=').ok_or_else(|| format!("`{pair}` has no `=`"))?;
    Ok((advertised.parse()?, actual.parse()?))
}

fn no_brokers(file: &ConfigFile) -> Problem {
    let names: Vec<&str> = file.clusters.keys().map(String::as_str).collect();
    let next_step = if names.len() > 1 {
        format!("Give -b HOST:PORT, or -c with a cluster that sets `bootstrap`: {}.", names.join(", "))
    } else {
        "Give -b HOST:PORT, or try `klane demo`, which needs no cluster.".to_owned()
    };
    Problem::new("bad_config", "no brokers were given", next_step)
}
