//! What OVHcloud Data Platform supports, from `rules/segments.toml`.

use crate::data;
use crate::engine::Engine;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub(crate) static PLATFORM: LazyLock<Platform> = LazyLock::new(|| {
    toml::from_str(data::text("segments.toml").expect("it is embedded")).expect("it is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Platform {
    databases: Vec<String>,
    services: Vec<String>,
    actions: Vec<String>,
    pub grouping_actions: Vec<String>,
    pub max_tasks: u64,
    segmentation: BTreeMap<String, Fit>,
    perimeter: BTreeMap<String, Fit>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Fit {
    actions: Option<Vec<String>>,
    databases: bool,
    services: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Connector {
    Database(&'static Engine),
    Service(&'static str),
}

/// A segmentation divides an action into tasks, and a perimeter limits all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Duty {
    Segmentation,
    Perimeter,
}

impl Duty {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Segmentation => "segmentation",
            Self::Perimeter => "perimeter",
        }
    }
}

impl Platform {
    pub(crate) fn types(&self, role: Duty) -> &BTreeMap<String, Fit> {
        match role {
            Duty::Segmentation => &self.segmentation,
            Duty::Perimeter => &self.perimeter,
        }
    }

    pub(crate) fn engines(&self) -> impl Iterator<Item = &'static Engine> {
        self.databases.iter().map(|name| Engine::known(name))
    }

    pub(crate) fn source(&'static self, name: &str) -> Result<Connector, String> {
        match self.services.iter().find(|service| service.eq_ignore_ascii_case(name)) {
            Some(service) => Ok(Connector::Service(service)),
            None => Engine::named(name).map(Connector::Database).map_err(|error| {
                format!("{error}; the other sources are {}", self.services.join(", "))
            }),
        }
    }
}

impl Fit {
    /// An action that the platform's table does not list is not judged.
    pub(crate) fn takes_action(&self, action: &str) -> bool {
        let is_in = |list: &Vec<String>| list.iter().any(|listed| listed == action);
        !is_in(&PLATFORM.actions) || self.actions.as_ref().is_none_or(is_in)
    }

    pub(crate) fn takes_source(&self, source: Connector) -> bool {
        match source {
            Connector::Database(_) => self.databases,
            Connector::Service(service) => self.services.iter().any(|listed| listed == service),
        }
    }
}
