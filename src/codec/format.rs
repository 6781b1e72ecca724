//! The formats that a user can ask for, and those that bytes turn out to have.

use std::str::FromStr;

use crate::model::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Null,
    Json,
    Text,
    Base64,
}

impl Format {
    /// The stable word that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Json => "json",
            Self::Text => "text",
            Self::Base64 => "base64",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum FormatChoice {
    /// JSON for an object or an array, else text for UTF-8, else bytes.
    #[default]
    Auto,
    Json,
    Text,
    /// The exact bytes. Queries still see them as `Auto` does.
    Base64,
}

impl FromStr for FormatChoice {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self, Problem> {
        match name.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "json" => Ok(Self::Json),
            "text" => Ok(Self::Text),
            "base64" => Ok(Self::Base64),
            _ => Err(Problem::new(
                "bad_format",
                format!("\"{name}\" is not a format"),
                "Use auto, json, text or base64.",
            )),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Formats {
    pub key: FormatChoice,
    pub value: FormatChoice,
}
