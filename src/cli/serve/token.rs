//! The token that the API's clients must send.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::config::{create_file, create_private_dir};
use crate::model::{ErrorCode, Problem, text};
use crate::server::http::ApiToken;

pub const VARIABLE: &str = "KLANE_TOKEN";
const OWN_FILE: &str = "api-token";

/// The user's own, or else the one that klane keeps. With it comes its file, if it has one.
pub fn find(given: Option<&Path>, data_dir: &Path) -> Result<(ApiToken, Option<PathBuf>), Problem> {
    let file = match (given, std::env::var_os(VARIABLE)) {
        (Some(file), _) => file.to_owned(),
        (None, Some(text)) => return Ok((ApiToken::new(&text.to_string_lossy(), VARIABLE)?, None)),
        (None, None) => own_file(data_dir)?,
    };
    Ok((ApiToken::new(&text::read_user_file(&file)?, &file.display().to_string())?, Some(file)))
}

/// It stays the same from run to run, so that clients go on working.
fn own_file(data_dir: &Path) -> Result<PathBuf, Problem> {
    let file = data_dir.join(OWN_FILE);
    let failed = |error: io::Error| {
        let cause = format!("cannot keep a token in {}: {error}", file.display());
        let next_step = format!("Check that folder, or give --data-dir, --token-file or {VARIABLE}.");
        Problem::new(ErrorCode::Store, cause, next_step)
    };
    if !file.exists() {
        create(data_dir, &file).map_err(failed)?;
    }
    // A group may be let in on purpose, as for Prometheus.
    if file.metadata().map_err(failed)?.permissions().mode() & 0o007 != 0 {
        let cause = format!("every user of this machine may use the token in {}", file.display());
        return Err(Problem::new(ErrorCode::BadConfig, cause, "Delete that file, and klane makes a new token."));
    }
    Ok(file)
}

fn create(folder: &Path, file: &Path) -> io::Result<()> {
    let mut random = [0; 24];
    openssl::rand::rand_bytes(&mut random)?;
    create_private_dir(folder)?;
    let token = random.map(|byte| format!("{byte:02x}")).concat() + "\n";
    // Another klane may have made one meanwhile.
    match create_file(file, token.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
