//! What to do next, with the commands and options that it names kept as data, so that each front end can word them.

use std::fmt;

/// A sentence or two for the user. It displays in the words of the command line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Advice(pub Vec<AdvicePart>);

/// A stretch of [`Advice`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AdvicePart {
    Text(String),
    /// Words that other front ends leave out, since they lack what the words offer.
    CommandLineOnly(&'static str),
    Named(Named),
}

/// A command or an option that exists both on the command line and in the terminal UI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Named {
    Acls,
    CancelMove,
    Connector,
    Connectors,
    DeleteTopic,
    ElectLeaders,
    Group,
    Groups,
    Journal,
    Reassignments,
    Redrive,
    Resend,
    ResetOffsets,
    SetThrottle,
    RestartConnector,
    ResumeConnector,
    Subjects,
    Topic,
    TopicConfigs,
    Topics,
    Undo,
    Users,
    FieldsOption,
    InputOption,
    KeyFieldOption,
    KeyFormatOption,
    MaxDiskOption,
    OffsetOption,
    PartitionsOption,
    RepeatAllOption,
    RepeatInDoubtOption,
    SchemaTypeOption,
    SendToOption,
    SeparatorOption,
    TopicOption,
}

impl Named {
    fn on_command_line(self) -> &'static str {
        match self {
            Self::Acls => "`klane acls`",
            Self::CancelMove => "`klane cancel move`",
            Self::Connector => "`klane connector NAME`",
            Self::Connectors => "`klane connectors`",
            Self::DeleteTopic => "`klane delete topic`",
            Self::ElectLeaders => "`klane elect leaders`",
            Self::Group => "`klane group NAME`",
            Self::Groups => "`klane groups`",
            Self::Journal => "`klane journal`",
            Self::Reassignments => "`klane reassignments`",
            Self::Redrive => "`klane redrive`",
            Self::Resend => "`klane resend`",
            Self::ResetOffsets => "`klane reset offsets`",
            Self::SetThrottle => "`klane set throttle`",
            Self::RestartConnector => "`klane restart connector NAME`",
            Self::ResumeConnector => "`klane resume connector NAME`",
            Self::Subjects => "`klane subjects`",
            Self::Topic | Self::TopicConfigs => "`klane topic NAME`",
            Self::Topics => "`klane topics`",
            Self::Undo => "`klane undo`",
            Self::Users => "`klane users`",
            Self::FieldsOption => "--fields",
            Self::InputOption => "--input",
            Self::KeyFieldOption => "--key-field",
            Self::KeyFormatOption => "--key-format",
            Self::MaxDiskOption => "--max-disk",
            Self::OffsetOption => "--offset",
            Self::PartitionsOption => "-p",
            Self::RepeatAllOption => "--again",
            Self::RepeatInDoubtOption => "--resend-in-doubt",
            Self::SchemaTypeOption => "--type",
            Self::SendToOption => "--to",
            Self::SeparatorOption => "-K",
            Self::TopicOption => "--topic",
        }
    }
}

/// Joins texts, [`Named`] things and other advice into one [`Advice`].
macro_rules! advice {
    ($($part:expr),+ $(,)?) => {
        $crate::model::Advice([$($crate::model::Advice::from($part).0),+].concat())
    };
}
pub(crate) use advice;

impl From<AdvicePart> for Advice {
    fn from(part: AdvicePart) -> Self {
        Self(vec![part])
    }
}

impl From<Named> for Advice {
    fn from(named: Named) -> Self {
        AdvicePart::Named(named).into()
    }
}

impl From<String> for Advice {
    fn from(text: String) -> Self {
        AdvicePart::Text(text).into()
    }
}

impl From<&str> for Advice {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| {
            out.write_str(match part {
                AdvicePart::Text(text) => text,
                AdvicePart::CommandLineOnly(text) => text,
                AdvicePart::Named(named) => named.on_command_line(),
            })
        })
    }
}
