//! One request: its cluster, and its parameters as its route declares them.

use std::collections::HashMap;
use std::sync::Arc;

use super::state::{Cluster, Server};
use crate::model::{ErrorCode, Problem};

/// A query parameter that a route takes.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub kind: ParameterKind,
    pub meaning: &'static str,
}

/// The type of a parameter's value.
#[derive(Clone, Copy)]
pub enum ParameterKind {
    Text,
    RequiredText,
    Flag,
    Number {
        least: u64,
        most: u64,
        default: u64,
    },
    /// Repeated, or separated by commas.
    List,
}

/// One request, with its parameters checked against its route.
pub struct ApiRequest {
    pub server: Arc<Server>,
    path: HashMap<String, String>,
    given: Vec<(String, String)>,
}

pub fn bad(cause: String) -> Problem {
    Problem::new(ErrorCode::Usage, cause, "/api/openapi.json describes the parameters.")
}

impl ApiRequest {
    /// A parameter that is misspelt would quietly widen a search, so none is ignored.
    pub fn new(
        server: Arc<Server>,
        path: HashMap<String, String>,
        given: Vec<(String, String)>,
        declared: &[Parameter],
    ) -> Result<Self, Problem> {
        if let Some((name, _)) = given.iter().find(|(name, _)| declared.iter().all(|parameter| parameter.name != name))
        {
            let known = Vec::from_iter(declared.iter().map(|parameter| parameter.name)).join(", ");
            let known = if known.is_empty() { "none".to_owned() } else { known };
            return Err(bad(format!("there is no parameter `{name:.60}` here; this route takes: {known}")));
        }
        let call = Self { server, path, given };
        declared.iter().try_for_each(|parameter| call.check(parameter))?;
        Ok(call)
    }

    fn check(&self, parameter: &Parameter) -> Result<(), Problem> {
        let fault = match (parameter.kind, self.values(parameter).collect::<Vec<_>>().as_slice()) {
            (ParameterKind::List, _) => return Ok(()),
            (_, [_, _, ..]) => "is given twice".to_owned(),
            (ParameterKind::RequiredText, [] | [""]) => "is missing".to_owned(),
            (ParameterKind::Flag, [value]) if !["", "true", "false", "1", "0"].contains(value) => {
                "must be true or false".into()
            }
            (ParameterKind::Number { least, most, .. }, [value])
                if !value.parse().is_ok_and(|number| (least..=most).contains(&number)) =>
            {
                format!("must be a whole number from {least} to {most}")
            }
            _ => return Ok(()),
        };
        Err(bad(format!("`{}` {fault}", parameter.name)))
    }

    fn values(&self, parameter: &Parameter) -> impl Iterator<Item = &str> {
        let wanted = parameter.name;
        self.given.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, parameter: &Parameter) -> bool {
        self.values(parameter).next().is_some()
    }

    /// An empty one is none, so that a script can pass a variable that may be empty.
    pub fn text(&self, parameter: &Parameter) -> Option<&str> {
        self.values(parameter).find(|value| !value.is_empty())
    }

    pub fn flag(&self, parameter: &Parameter) -> bool {
        self.values(parameter).any(|value| !["false", "0"].contains(&value))
    }

    pub fn number(&self, parameter: &Parameter) -> u64 {
        let default = if let ParameterKind::Number { default, .. } = parameter.kind { default } else { 0 };
        self.text(parameter).and_then(|value| value.parse().ok()).unwrap_or(default)
    }

    pub fn list(&self, parameter: &Parameter) -> impl Iterator<Item = &str> {
        self.values(parameter).flat_map(|value| value.split(',')).map(str::trim).filter(|value| !value.is_empty())
    }

    /// A part of the path, by its name in the route.
    pub fn part(&self, name: &str) -> &str {
        self.path.get(name).map_or("", String::as_str)
    }

    pub fn numbered_part<Number: TryFrom<u64>>(&self, name: &str) -> Result<Number, Problem> {
        let number = self.part(name).parse::<u64>().ok().and_then(|number| number.try_into().ok());
        number.ok_or_else(|| bad(format!("`{:.60}` is no {name}", self.part(name))))
    }

    pub fn cluster(&self) -> Result<Arc<Cluster>, Problem> {
        let name = self.part("cluster");
        let clusters = &self.server.clusters;
        clusters.get(name).cloned().ok_or_else(|| {
            let known = Vec::from_iter(clusters.keys().map(String::as_str)).join(", ");
            let next_step = format!("This server has: {known}.");
            Problem::new(ErrorCode::NotFound, format!("there is no cluster `{name:.60}`"), next_step)
        })
    }
}
