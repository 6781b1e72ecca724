//! The one table of commands. Keymaps, the footer, help, the `:` palette and docs/keys.md all come from it.

/// Where the keys go. Each is a section of a keymap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum KeyContext {
    Topics,
    Groups,
    Lanes,
    Tail,
    Records,
    Inspector,
    Details,
    /// The registry's subjects, and one subject's versions.
    Subjects,
    Indexes,
    Diff,
    /// Help and notices.
    Page,
    Prompt,
}

impl KeyContext {
    pub const ALL: [Self; 12] =
        [Topics, Groups, Lanes, Tail, Records, Inspector, Details, Subjects, Indexes, Diff, Page, Prompt];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_of_records(self) -> bool {
        ON_A_RECORD.contains(&self)
    }
}

use KeyContext::{Details, Diff, Groups, Indexes, Inspector, Lanes, Page, Prompt, Records, Subjects, Tail, Topics};

const ANYWHERE: &[KeyContext] =
    &[Topics, Groups, Lanes, Tail, Records, Inspector, Details, Subjects, Indexes, Diff, Page];
const IN_A_LIST: &[KeyContext] = &[Topics, Groups, Details, Subjects, Indexes];
const SORTABLE: &[KeyContext] = &[Topics, Groups, Records, Tail, Details, Subjects, Indexes];
const ON_A_RECORD: &[KeyContext] = &[Records, Tail, Inspector];
/// Also in the views that list records among other things, such as a trace.
const ON_ANY_RECORD: &[KeyContext] = &[Records, Tail, Inspector, Details];
const ON_TEXT: &[KeyContext] = &[Records, Tail, Inspector, Subjects, Diff];
const CHANGEABLE: &[KeyContext] = &[Topics, Groups, Records, Tail, Inspector, Details, Subjects];
const ON_A_TOPIC: &[KeyContext] = &[Topics, Records, Tail, Inspector, Details];

/// What follows a command's name at the `:` prompt. A key bound to such a command mostly opens the prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Topic,
    /// With none, the one in view.
    AnyTopic,
    Topics,
    TopicsAndQuery,
    Group,
    Broker,
    Cluster,
    Theme,
    Position,
    Partitions,
    Time,
    File,
    Fields,
    /// Fields, and the options of a count.
    Count,
    Reconcile,
    Format,
    Subject,
    Connector,
    Id,
    QueryName,
    SortColumn,
    Filter,
    /// A group's place in one partition.
    Commit,
}

impl Argument {
    pub fn usage(self) -> &'static str {
        match self {
            Self::Topic => "TOPIC",
            Self::AnyTopic => "[TOPIC]",
            Self::Topics => "TOPICS",
            Self::TopicsAndQuery => "TOPICS QUERY",
            Self::Group => "GROUP",
            Self::Broker => "ID",
            Self::Cluster => "[NAME]",
            Self::Theme => "NAME",
            Self::Position => "PLACE",
            Self::Partitions => "[LIST]",
            Self::Time => "[TIME]",
            Self::File => "FILE",
            Self::Fields => "[FIELDS]",
            Self::Count => "[FIELDS] [OPTIONS]",
            Self::Reconcile => "FROM TO [QUERY]",
            Self::Format => "PART FORMAT",
            Self::Id => "ID [TOPICS]",
            Self::QueryName => "NAME",
            Self::Subject => "SUBJECT",
            Self::Connector => "NAME",
            Self::SortColumn => "[COLUMN] [asc|desc]",
            Self::Filter => "[WORDS]",
            Self::Commit => "[TOPIC PARTITION GROUP]",
        }
    }

    /// The key of a command that has none of these acts at once on what is in view.
    pub fn is_asked_for(self) -> bool {
        !matches!(self, Self::AnyTopic | Self::SortColumn | Self::Commit)
    }
}

/// A command's row of the table.
#[derive(Clone, Copy)]
pub struct CommandSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub section: Section,
    pub contexts: &'static [KeyContext],
    pub argument: Option<Argument>,
    /// Whether it leads to a change in the cluster. A read-only one has to be unlocked first.
    pub writes: bool,
}

macro_rules! commands {
    ($($section:ident $title:literal { $($variant:ident $name:literal $(($argument:ident))? in $contexts:expr, $description:literal
        $(, writes: $writes:literal)?;)* })*) => {
        /// A heading in help and in the docs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Section { $($section,)* }

        impl Section {
            pub const ALL: &[Self] = &[$(Self::$section,)*];

            pub fn title(self) -> &'static str {
                match self { $(Self::$section => $title,)* }
            }
        }

        /// Whatever a key can be bound to, or `:` can run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command { $($($variant,)*)* }

        impl Command {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            pub fn spec(self) -> CommandSpec {
                match self {
                    $($(Self::$variant => CommandSpec {
                        name: $name,
                        description: $description,
                        section: Section::$section,
                        contexts: $contexts,
                        argument: None$(.or(Some(Argument::$argument)))?,
                        writes: false $(|| $writes)?,
                    },)*)*
                }
            }
        }
    };
}

commands! {
    Searching "Searching" {
        Find "find" in &[Topics, Groups, Records, Tail, Inspector, Details, Subjects, Indexes, Page],
            "Search or filter what is shown; in an open record, find text";
        Search "search" (TopicsAndQuery) in ANYWHERE, "Search topics, given as names or globs with commas";
        NextMatch "next-match" in &[Records, Tail, Inspector, Diff], "Go to the next match, or in a diff to the next change";
        PreviousMatch "previous-match" in &[Records, Tail, Inspector, Diff], "Go to the previous match or change";
        FindValue "find-value" in ON_ANY_RECORD, "Search for the value under the cursor; in a list, for the key";
        Narrow "narrow" in ON_A_RECORD, "Keep only the records that have the value under the cursor; in a list, the key";
        Exclude "exclude" in ON_A_RECORD, "Leave out the records that have the value under the cursor; in a list, the key";
        Stop "stop" in ANYWHERE, "Stop the running read; with none, press twice to quit";
    }
    Reading "Records" {
        Follow "follow" in ON_A_TOPIC, "Follow new records, or a traced id; in a tail, jump to now";
        Pause "pause" in &[Tail, Topics, Groups, Lanes], "Pause the tail, or resume it and replay what it missed";
        Order "order" in &[Records, Inspector], "Switch between newest first and oldest first";
        Goto "goto" (Position) in &[Records, Inspector], "Go to an offset or a time; write 1200, 3@1200 for partition 3, 14:02 or -15m";
        Partitions "partitions" (Partitions) in ON_A_RECORD, "Read only these partitions (0,3-5); all, if none is given";
        Since "since" (Time) in &[Records, Inspector], "Read only from this time on; no limit, if none is given";
        Until "until" (Time) in &[Records, Inspector], "Read only before this time; no limit, if none is given";
        Reload "reload" in &[Records, Inspector, Details, Indexes], "Read again, up to the present end of the topic, and sync its index";
        NextRecord "next-record" in &[Inspector], "Inspect the next record";
        PreviousRecord "previous-record" in &[Inspector], "Inspect the previous record";
        Copy "copy" in &[Topics, Groups, Records, Tail, Inspector, Details, Subjects, Indexes, Diff], "Copy the value or name under the cursor";
        CopyKey "copy-key" in ON_ANY_RECORD, "Copy the record's key";
        ShowCopied "copied" in ANYWHERE, "Show what was last copied, to select it with the mouse";
        Save "save" (File) in ON_ANY_RECORD, "Save the record's value, byte for byte, to a new file";
        Export "export" in ANYWHERE, "Write a report, table or records to a file";
        Pager "pager" in &[Records, Tail, Inspector, Details, Subjects, Diff], "Open the value, the tab or the text in $PAGER";
        Diff "diff" in &[Records, Tail, Inspector, Details, Subjects], "Compare two marked records, or two versions of a schema";
        Columns "columns" (Fields) in ON_A_RECORD, "Choose the fields shown as this topic's columns, such as status,@key.id,@header.source";
    }
    Inspecting "In a record" {
        Fold "fold" in &[Inspector], "Fold or unfold what the cursor is in, or open the JSON in a string";
        FoldAll "fold-all" in &[Inspector], "Fold everything";
        UnfoldAll "unfold-all" in &[Inspector], "Unfold everything";
        Column "column" in &[Inspector], "Make the field a column of this topic, or stop it being one";
        CopyPath "copy-path" in &[Inspector], "Copy the field's path, as a query spells it";
    }
    Schemas "Formats and schemas" {
        Formats "formats" in ON_ANY_RECORD, "Show what each format makes of the record, and choose one for its topic";
        Format "format" (Format) in ON_A_RECORD, "Read this topic's key, value or header NAME in a format (value file:order.avsc)";
        Schema "schema" in ON_ANY_RECORD, "Show the record's schema";
        ShowSubjects "subjects" in ANYWHERE, "Show the schema registry's subjects";
        Subject "subject" (Subject) in ANYWHERE, "Show a subject's versions, references and topics";
    }
    Index "The index" {
        IndexTopic "index-topic" in &[Topics, Records, Tail, Inspector, Details, Indexes],
            "Plan an index of the topic, or sync the one that it has; among the indexes, review its fields";
        ShowIndexes "index" in ANYWHERE, "Show the indexes, with their syncs and policies";
        Offline "offline" in &[Records, Inspector], "Search the index alone, asking Kafka nothing, or stop doing so";
        Policy "policy" in &[Indexes], "Change what the index keeps, and when it syncs";
        Words "words" in &[Indexes], "In a plan, split the field into words, or keep it whole";
        Drop "drop" in &[Indexes], "Delete the index; press twice";
        CollectGarbage "gc" in &[Indexes], "Apply the policies and the disk budget now";
    }
    Diagnosis "What is wrong" {
        ShowFindings "findings" in ANYWHERE, "Show what is wrong with the cluster, and the evidence";
        Blockage "blockage" (Commit) in &[Topics, Groups, Details], "Show the record that the group is stuck at, and what is unusual about it";
    }
    Tracing "Tracing and counting" {
        Trace "trace" (Id) in ANYWHERE, "Follow an id through the topics, on a timeline";
        TraceValue "trace-value" in ON_ANY_RECORD, "Trace the value under the cursor; in a list, the key";
        KeyHistory "key-history" in ON_ANY_RECORD, "Show each version of the record's key, and what changed";
        Latest "latest" (AnyTopic) in ANYWHERE, "Show the latest value of each key";
        Histogram "histogram" in &[Records], "Show or hide the records over time";
        EarlierSpan "earlier-span" in &[Records], "Narrow the time to a bar of the histogram, or move to the one before";
        LaterSpan "later-span" in &[Records], "Narrow the time to a bar of the histogram, or move to the one after";
        Values "values" (Count) in &[Topics, Records, Inspector, Details], "Count the records by fields, sum a field, or find duplicates";
        Reconcile "reconcile" (Reconcile) in ON_A_TOPIC, "List the records of one topic that never arrived in another";
        Explain "explain" in &[Records, Details],
            "Show what is different about a search's matches, a bar of the histogram, a partition or a counted value";
        Shape "shape" (AnyTopic) in ANYWHERE, "Show the records' fields, and when any was added, removed or retyped";
        Causes "causes" (AnyTopic) in ANYWHERE, "Group dead letters by their root cause";
        Original "original" in ON_ANY_RECORD, "Go from a dead letter to the record that it was";
    }
    History "History and hand-over" {
        Changed "changed" (Time) in ANYWHERE, "Show what changed in the cluster since a time";
        Chart "chart" in &[Topics, Groups, Records, Tail, Details], "Chart the topic's rate, or the group's lag";
        HandOver "hand-over" in ANYWHERE, "Copy a command that opens this view again";
        SaveQuery "save-query" (QueryName) in ON_A_RECORD, "Save the search under a name";
        ShowQueries "queries" in ANYWHERE, "Show the saved searches";
        Resume "resume" in ANYWHERE, "Return to where you were when the connection dropped";
    }
    Changes "Changing the cluster" {
        ShowChanges "change" in CHANGEABLE, "List the changes, those for what is selected first", writes: true;
        New "new" in CHANGEABLE, "Make another of what is listed: a topic, record, ACL, quota, user or schema", writes: true;
        Edit "edit" in CHANGEABLE, "Change what is selected: offsets, a record, config, quota, user or schema", writes: true;
        Delete "delete" in CHANGEABLE, "Delete what is selected", writes: true;
        ResetOffsets "reset-offsets" in CHANGEABLE, "Move a group's commits", writes: true;
        Skip "skip" in CHANGEABLE, "Move a group past the one record that it is stuck at", writes: true;
        CopyOffsets "copy-offsets" in CHANGEABLE, "Give another group this group's commits", writes: true;
        DeleteOffsets "delete-offsets" in CHANGEABLE, "Delete a group's commits", writes: true;
        DeleteGroup "delete-group" in CHANGEABLE, "Delete a group, with its commits", writes: true;
        Produce "produce" in CHANGEABLE, "Write a record, or a file of them", writes: true;
        Resend "resend" in CHANGEABLE, "Write a record again, edited or as it is", writes: true;
        Redrive "redrive" in CHANGEABLE, "Send marked or matching dead letters back", writes: true;
        CreateTopic "create-topic" in CHANGEABLE, "Create a topic, also like another", writes: true;
        AddPartitions "add-partitions" in CHANGEABLE, "Give a topic more partitions", writes: true;
        DeleteRecords "delete-records" in CHANGEABLE, "Delete a topic's oldest records", writes: true;
        DeleteTopic "delete-topic" in CHANGEABLE, "Delete a topic, with all its records", writes: true;
        DeleteTopics "delete-topics" in CHANGEABLE, "Delete the topics that match a glob", writes: true;
        MovePartitions "move-partitions" in CHANGEABLE, "Move partitions to other brokers", writes: true;
        SetReplicationFactor "set-replication-factor" in CHANGEABLE, "Give a topic more or fewer replicas", writes: true;
        DrainBroker "drain-broker" in CHANGEABLE, "Move every replica off a broker", writes: true;
        CancelMove "cancel-move" in CHANGEABLE, "Cancel moves that are under way", writes: true;
        ElectLeaders "elect-leaders" in CHANGEABLE, "Make the preferred replicas the leaders", writes: true;
        SetThrottle "set-throttle" in CHANGEABLE, "Change how fast the moves under way copy", writes: true;
        DeleteThrottle "delete-throttle" in CHANGEABLE, "Delete the throttles that no move needs", writes: true;
        SetConfig "set-config" in CHANGEABLE, "Set one config of a topic or a broker", writes: true;
        ResetConfig "reset-config" in CHANGEABLE, "Put one config back to its default", writes: true;
        CreateAcl "create-acl" in CHANGEABLE, "Allow or deny operations", writes: true;
        DeleteAcl "delete-acl" in CHANGEABLE, "Delete ACLs that match exactly", writes: true;
        SetQuota "set-quota" in CHANGEABLE, "Limit a user, a client or an address", writes: true;
        DeleteQuota "delete-quota" in CHANGEABLE, "Remove a quota", writes: true;
        SetUser "set-user" in CHANGEABLE, "Create a SCRAM user, or replace its password", writes: true;
        DeleteUser "delete-user" in CHANGEABLE, "Delete a SCRAM user", writes: true;
        RegisterSchema "register-schema" in CHANGEABLE, "Register a new version of a subject", writes: true;
        SetCompatibility "set-compatibility" in CHANGEABLE, "Set a subject's compatibility", writes: true;
        DeleteSubject "delete-subject" in CHANGEABLE, "Delete a subject, with all its versions", writes: true;
        RestartConnector "restart-connector" in CHANGEABLE, "Restart a connector, and its tasks that have failed", writes: true;
        PauseConnector "pause-connector" in CHANGEABLE, "Pause a connector", writes: true;
        ResumeConnector "resume-connector" in CHANGEABLE, "Resume a connector that is paused or stopped", writes: true;
        SetConnector "set-connector" in CHANGEABLE, "Set one config of a connector", writes: true;
        ResetConnector "reset-connector" in CHANGEABLE, "Remove one config of a connector", writes: true;
        SkipConnector "skip-connector" in CHANGEABLE, "Move a sink past the record that it fails on", writes: true;
        Probe "probe" in CHANGEABLE, "Write a few marked records, and time them", writes: true;
        Undo "undo" in CHANGEABLE, "Revert the last change, or the selected one", writes: true;
        Journal "journal" in CHANGEABLE, "Show the changes made to this cluster from here";
        Unlock "unlock" in ANYWHERE, "Allow changes to this cluster, by typing its name";
        Lock "lock" in ANYWHERE, "Make an unlocked cluster read-only again";
    }
    Lists "Lists" {
        Filter "filter" (Filter) in IN_A_LIST, "Keep the rows with these words, globs (*.dlq) or regexes (^ord); !word leaves out";
        Sort "sort" (SortColumn) in SORTABLE, "Sort by the next or a named column; records also by any field";
        Reverse "reverse" in SORTABLE, "Reverse the sort";
        Mark "mark" in &[Topics, Records, Tail, Inspector, Details, Subjects, Indexes],
            "Mark a topic to read several at once, a record to compare or resend, a version, or a field to leave out";
        Unmark "unmark" in &[Records, Tail, Inspector, Details], "Unmark all records";
        ShowAll "show-all" in &[Topics, Groups, Details], "Show or hide internal topics, the groups of other topics, or matched ids";
    }
    Views "Views and panes" {
        Open "open" in &[Topics, Groups, Lanes, Records, Tail, Details, Subjects, Indexes], "Open what is selected";
        Back "back" in ANYWHERE, "Go back, or clear a filter";
        Close "close" in ANYWHERE, "Go back; on Home, quit";
        JumpBack "jump-back" in ANYWHERE, "Return to where you were before, even if it was closed";
        JumpForward "jump-forward" in ANYWHERE, "Go forward again after jump-back";
        Describe "describe" in &[Topics, Groups, Records, Tail], "Show the topic's partitions, or the group's members and lag";
        NextPane "next-pane" in &[Topics, Groups, Lanes, Tail, Inspector, Details, Subjects, Page], "Go to the next pane or tab";
        PreviousPane "previous-pane" in &[Topics, Groups, Lanes, Tail, Inspector, Details, Subjects], "Go to the previous pane or tab";
        Zoom "zoom" in &[Topics, Groups, Lanes, Tail, Records, Inspector, Details], "Give the pane the whole screen, or take it back";
        ShowTopics "topics" in ANYWHERE, "Go to the topics";
        ShowGroups "groups" (AnyTopic) in ANYWHERE, "Show all groups, or those that read a topic; on Home its key goes to their pane";
        ShowLanes "lanes" in ANYWHERE, "Go to the health of the lanes that read the cluster";
        ShowTail "tail" in ANYWHERE, "Go to the tail of the selected topic";
        Read "read" (Topics) in ANYWHERE, "Open the records of topics, given as names or globs with commas";
        Topic "topic" (Topic) in ANYWHERE, "Show a topic's partitions, leaders and replicas";
        Group "group" (Group) in ANYWHERE, "Show a group's members and lag";
        Path "path" (AnyTopic) in ANYWHERE, "Show where a produce request spends its time, and its slowest stage";
        Notices "notices" in ANYWHERE, "Show in full what was covered, and every gap, warning and error";
    }
    Cluster "The cluster" {
        Jump "jump" in ANYWHERE, "Go to a topic, group, broker or subject, by a few of its letters";
        ShowBrokers "brokers" in ANYWHERE, "Show the brokers, with their racks, partitions and disks";
        Broker "broker" (Broker) in ANYWHERE, "Show a broker's disks and configs";
        ShowReassignments "reassignments" in ANYWHERE, "Show the partitions that are moving, and the throttles";
        Configs "configs" in &[Topics, Details], "Show the topic's configs, overrides first";
        ShowConnectors "connectors" in ANYWHERE, "Show Kafka Connect's connectors, with their state and lag";
        Connector "connector" (Connector) in ANYWHERE, "Show a connector's tasks, lag and config";
        ShowAcls "acls" in ANYWHERE, "Show who may do what";
        ShowQuotas "quotas" in ANYWHERE, "Show the quotas of users and clients";
        ShowUsers "users" in ANYWHERE, "Show the SCRAM users";
        Doctor "doctor" in ANYWHERE, "Check the connection stage by stage";
        Switch "ctx" (Cluster) in ANYWHERE, "Switch to another cluster; with no name, list them with their health";
        Connect "connect" in ANYWHERE, "Test a new connection, and save it";
    }
    Moving "Moving" {
        Down "down" in ANYWHERE, "Move down";
        Up "up" in ANYWHERE, "Move up";
        Left "left" in ON_TEXT, "Scroll left";
        Right "right" in ON_TEXT, "Scroll right";
        HalfPageDown "half-page-down" in ANYWHERE, "Move down half a page";
        HalfPageUp "half-page-up" in ANYWHERE, "Move up half a page";
        PageDown "page-down" in ANYWHERE, "Move down a page";
        PageUp "page-up" in ANYWHERE, "Move up a page";
        Top "top" in ANYWHERE, "Go to the first row; with a count, to that row";
        Bottom "bottom" in ANYWHERE, "Go to the last row; with a count, to that row";
    }
    Application "klane" {
        Palette "command" in ANYWHERE, "Run a command by name";
        Help "help" in ANYWHERE, "Show the keys that work here";
        TimeZone "time-zone" in ANYWHERE, "Switch between UTC and local time";
        Theme "theme" (Theme) in ANYWHERE, "Try another theme";
        Redraw "redraw" in ANYWHERE, "Draw the screen again, and read the cluster's state now";
        Suspend "suspend" in ANYWHERE, "Go to the shell; fg comes back";
        Quit "quit" in ANYWHERE, "Quit";
    }
    Editing "At a prompt" {
        Accept "accept" in &[Prompt], "Run what is typed";
        Cancel "cancel" in &[Prompt], "Close the prompt";
        Complete "complete" in &[Prompt], "Take the next completion";
        CompleteBack "complete-back" in &[Prompt], "Take the previous completion";
        Earlier "earlier" in &[Prompt], "Recall an earlier line; in a filter, move up";
        Later "later" in &[Prompt], "Recall a later line; in a filter, move down";
        CharLeft "char-left" in &[Prompt], "Move left";
        CharRight "char-right" in &[Prompt], "Move right";
        WordLeft "word-left" in &[Prompt], "Move a word left";
        WordRight "word-right" in &[Prompt], "Move a word right";
        LineStart "line-start" in &[Prompt], "Go to the start";
        LineEnd "line-end" in &[Prompt], "Go to the end";
        DeleteLeft "delete-left" in &[Prompt], "Delete the character before the cursor";
        DeleteRight "delete-right" in &[Prompt], "Delete the character under the cursor";
        DeleteWordLeft "delete-word-left" in &[Prompt], "Delete the word before the cursor";
        DeleteWordRight "delete-word-right" in &[Prompt], "Delete the word after the cursor";
        DeleteToStart "delete-to-start" in &[Prompt], "Delete to the start";
        DeleteToEnd "delete-to-end" in &[Prompt], "Delete to the end";
        Yank "yank" in &[Prompt], "Put back what was deleted";
    }
}

impl Command {
    pub fn name(self) -> &'static str {
        self.spec().name
    }

    /// Letter case is free, and `_` may stand for `-`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase().replace('_', "-");
        Self::ALL.iter().copied().find(|command| command.name() == name)
    }

    pub fn applies_in(self, context: KeyContext) -> bool {
        self.spec().contexts.contains(&context)
    }

    pub fn applies_anywhere(self) -> bool {
        self.spec().contexts == ANYWHERE
    }

    pub fn takes_count(self) -> bool {
        self.spec().section == Section::Moving
            || matches!(self, Self::NextMatch | Self::PreviousMatch | Self::NextRecord | Self::PreviousRecord)
    }

    /// The name, and what follows it at the `:` prompt.
    pub fn usage(self) -> String {
        match self.spec().argument {
            Some(argument) => format!("{} {}", self.name(), argument.usage()),
            None => self.name().to_owned(),
        }
    }
}
