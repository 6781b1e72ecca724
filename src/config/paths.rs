//! Where klane's files live.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::bad_config;
use crate::model::Problem;

/// The folders that hold klane's files.
#[derive(Clone, Debug)]
pub struct Paths {
    /// Holds the config file, and the user's `themes/` and `keymaps/`.
    pub config_dir: PathBuf,
    /// Holds what klane stores. It may not exist yet.
    pub data_dir: PathBuf,
}

impl Paths {
    pub(super) fn resolve(config_file: Option<&Path>, data_dir: Option<&Path>) -> Result<Self, Problem> {
        let xdg = || {
            etcetera::base_strategy::Xdg::new()
                .map_err(|_| bad_config("there is no home folder", "Set HOME, or give --config and --data-dir."))
        };
        Ok(Self {
            config_dir: match config_file {
                Some(file) => file.parent().map(Path::to_path_buf).unwrap_or_default(),
                None => xdg()?.config_dir().join("klane"),
            },
            data_dir: match data_dir {
                Some(dir) => dir.to_path_buf(),
                None => xdg()?.data_dir().join("klane"),
            },
        })
    }

    /// A path from the config file: `~` is the home folder, and a relative one starts beside the file.
    pub fn locate(&self, written: &Path) -> PathBuf {
        locate(&self.config_dir, written)
    }
}

pub(super) fn locate(folder: &Path, written: &Path) -> PathBuf {
    match (written.strip_prefix("~"), etcetera::home_dir()) {
        (Ok(rest), Ok(home)) => home.join(rest),
        _ => folder.join(written),
    }
}
