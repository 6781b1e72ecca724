//! Forms for the registry's subjects.

use super::form::{ChangeForm, FormValues, Id};
use super::{FormResult, TextSource};
use crate::changes::{self, ChangeRequest, LEVELS};
use crate::payload::registry::write::NewSchema;
use crate::projection::subjects::{Reference, SchemaKind};
use crate::tui::prelude::*;

const KINDS: [SchemaKind; 3] = [SchemaKind::Avro, SchemaKind::Protobuf, SchemaKind::Json];

fn selected(target: &Target) -> Option<&str> {
    if let Target::Subject(subject) = target { subject.as_deref() } else { None }
}

pub fn register(target: &Target, snapshot: &Snapshot) -> ChangeForm {
    let fields = vec![
        Field::text(Id::Name, "Subject", "").help("A new one, or one that is to get another version."),
        Field::choice(Id::Mode, "Type", KINDS.map(SchemaKind::name).into()),
        Field::text(Id::File, "File", "none: edit the latest version").help("With none, $VISUAL or $EDITOR opens."),
        Field::text(Id::References, "References", "none").help("With spaces between: shop/money.proto=money@1"),
    ];
    let read = |form: &FormValues| {
        let subject = form.required(Id::Name)?;
        let kind = KINDS.into_iter().find(|kind| kind.name() == form.exact(Id::Mode)).unwrap_or(SchemaKind::Avro);
        let references = form.exact(Id::References).split_whitespace().map(changes::parse_reference);
        let references = references.collect::<Result<_, _>>().map_err(|why| (Id::References, why.to_owned()))?;
        let ending = if kind == SchemaKind::Protobuf { ".proto" } else { ".json" };
        let (source, ending) = match form.given(Id::File) {
            Some(path) => (TextSource::File(typed_path(path.as_ref())), None),
            None => (TextSource::LatestSchema(subject.clone()), Some(ending)),
        };
        let change = move |text| ChangeRequest::RegisterSchema(NewSchema { subject, kind, text, references });
        Ok(FormResult::Written(source, ending, Box::new(change)))
    };
    let subject = selected(target).map(str::to_owned).or_else(|| Some(format!("{}-value", target.topic()?)));
    let latest = subject.as_ref().and_then(|name| snapshot.subjects.as_ref()?.get(name)?.latest());
    let written = |reference: &Reference| format!("{}={}@{}", reference.name, reference.subject, reference.version);
    ChangeForm { sources: &[Id::Name], ..ChangeForm::new("Register a schema", fields, read) }
        .with(Id::Name, subject.as_ref())
        .with(Id::Mode, latest.map(|latest| latest.kind.name()))
        .with(Id::References, latest.map(|latest| latest.references.iter().map(written).collect::<Vec<_>>().join(" ")))
}

pub fn compatibility(target: &Target) -> ChangeForm {
    let level = Field::choice(Id::Mode, "Level", LEVELS.into())
        .help("Backward: new readers take old data. Forward: old readers take new data. Transitive: for all versions.");
    let read = |form: &FormValues| {
        Ok(ChangeRequest::SetCompatibility { subject: form.required(Id::Name)?, level: form.required(Id::Mode)? }
            .into())
    };
    ChangeForm::new("Set a subject's compatibility", vec![Field::text(Id::Name, "Subject", ""), level], read)
        .with(Id::Name, selected(target))
        .asking(&[Id::Name, Id::Mode])
}

pub fn delete(target: &Target) -> ChangeForm {
    ChangeForm::by_name("Delete a subject", "Subject", selected(target), |name| {
        ChangeRequest::DeleteSubject(name).into()
    })
}
