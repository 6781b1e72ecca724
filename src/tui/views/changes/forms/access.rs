//! Forms for ACLs, quotas and SCRAM users.

use super::form::{ChangeForm, FormValues, Id, field_error};
use crate::changes::{self, ChangeRequest, Password, QUOTAS, QuotaClient};
use crate::kafka::change::{Mechanism, acl_from_words};
use crate::tui::prelude::*;

const ENTITY: [(&str, Id); 3] = [("user", Id::Name), ("client-id", Id::Client), ("ip", Id::Host)];

pub fn acl(target: &Target, creates: bool) -> ChangeForm {
    let resources = vec!["topic", "group", "cluster", "transactional_id", "delegation_token", "user"];
    let fields = vec![
        Field::text(Id::Name, "Principal", "").help("Such as User:billing."),
        Field::choice(Id::Rule, "Rule", vec!["allow", "deny"]),
        Field::text(Id::Operations, "Operations", "")
            .help("With commas: read, write, describe, create, delete, alter, describe_configs, alter_configs, all."),
        Field::choice(Id::Mode, "On", resources),
        Field::text(Id::Resource, "Named", "").help("* is every one."),
        Field::choice(Id::Pattern, "Pattern", vec!["literal", "prefixed"]),
        Field::text(Id::Host, "From", "any address").help("The client's IP address."),
    ];
    let read = move |form: &FormValues| {
        let principal = form.required(Id::Name)?;
        let operations = form.required(Id::Operations)?;
        let name =
            if form.exact(Id::Mode) == "cluster" { "kafka-cluster".to_owned() } else { form.required(Id::Resource)? };
        let host = form.given(Id::Host).unwrap_or_else(|| "*".to_owned());
        let acl = |operation| {
            let words = [form.exact(Id::Mode), form.exact(Id::Pattern), operation, form.exact(Id::Rule)];
            acl_from_words(&principal, &host, &name, words)
        };
        acl("all").map_err(field_error(Id::Name))?;
        let acls = field_list(&operations).map(acl).collect::<Result<_, _>>().map_err(field_error(Id::Operations))?;
        Ok(if creates { ChangeRequest::CreateAcls(acls) } else { ChangeRequest::DeleteAcls(acls) }.into())
    };
    let acl = if let Target::Acl(acl) = target { acl.as_ref() } else { None };
    let user = if let Target::User(Some(user)) = target { Some(format!("User:{}", user.name)) } else { None };
    ChangeForm::new(if creates { "Create ACLs" } else { "Delete ACLs" }, fields, read)
        .with(Id::Name, acl.map(|acl| acl.principal.clone()).or(user))
        .with(Id::Rule, acl.map(|acl| <&str>::from(acl.permission)))
        .with(Id::Operations, acl.filter(|_| !creates).map(|acl| <&str>::from(acl.operation)))
        .with(Id::Mode, acl.map(|acl| <&str>::from(acl.resource_type)).or(target.group().map(|_| "group")))
        .with(Id::Resource, acl.map(|acl| acl.resource.as_str()).or(target.group()).or(target.topic()))
        .with(Id::Pattern, acl.map(|acl| <&str>::from(acl.pattern)))
        .with(Id::Host, acl.map(|acl| &acl.host).filter(|host| *host != "*"))
        .arranged_by(|form: &mut Form<Id>| form.show(Id::Resource, form.value(Id::Mode) != "cluster"))
        .asking(&[Id::Name, Id::Operations])
        .ready_if(!creates && acl.is_some())
}

pub fn quota(target: &Target, sets: bool) -> ChangeForm {
    let part =
        |id, label| Field::text(id, label, "any").help("* is the default, for all that have no quota of their own.");
    let mut fields = vec![
        part(Id::Name, "User"),
        part(Id::Client, "Client id"),
        part(Id::Host, "Address"),
        Field::choice(Id::Key, "Quota", QUOTAS.into()),
    ];
    fields.extend(sets.then(|| Field::text(Id::Value, "Limit", "").help("A number, or a size such as 5MB.")));
    let read = move |form: &FormValues| {
        let part = |(kind, id): (&str, Id)| Some((kind.to_owned(), Some(form.given(id)?).filter(|name| name != "*")));
        let entity: QuotaClient = ENTITY.into_iter().filter_map(part).collect();
        if entity.is_empty() {
            return Err((Id::Name, "Name a user, a client id or an address".to_owned()));
        }
        let limit = || changes::parse_limit(&form.required(Id::Value)?).map_err(field_error(Id::Value));
        Ok(ChangeRequest::Quotas(entity, vec![(form.required(Id::Key)?, sets.then(limit).transpose()?)]).into())
    };
    let quota = if let Target::Quota(quota) = target { quota.as_ref() } else { None };
    let mut form = ChangeForm::new(if sets { "Set a quota" } else { "Remove a quota" }, fields, read);
    for (kind, id) in ENTITY {
        let part = quota.and_then(|quota| quota.entity.iter().find(|part| part.kind == kind));
        form = form.with(id, part.map(|part| part.name.as_deref().unwrap_or("*")));
    }
    (form.with(Id::Key, quota.map(|quota| &quota.key)).with(Id::Value, quota.map(|quota| quota.value)))
        .asking(if quota.is_some() { &[Id::Value] } else { &[] })
        .ready_if(!sets && quota.is_some_and(|quota| QUOTAS.contains(&quota.key.as_str())))
}

pub fn password(target: &Target) -> ChangeForm {
    let unseen = "It is never shown or stored, and is salted before it is sent.";
    let fields = vec![
        Field::text(Id::Name, "User", "").help("A new one, or one whose password is to be replaced."),
        Field::secret(Id::Secret, "Password").help(unseen),
        Field::secret(Id::SecretAgain, "Again").help(unseen),
        Field::choice(Id::Mode, "Mechanism", vec![Mechanism::Sha512.name(), Mechanism::Sha256.name()]),
    ];
    let read = |form: &FormValues| {
        let (user, password) = (form.required(Id::Name)?, form.exact(Id::Secret).to_owned());
        form.required(Id::Secret)?;
        if password != form.exact(Id::SecretAgain) {
            return Err((Id::SecretAgain, "The two passwords differ".to_owned()));
        }
        let mechanism = form.exact(Id::Mode).parse().map_err(field_error(Id::Mode))?;
        Ok(ChangeRequest::SetPassword(Password { user, mechanism, password, iterations: Password::ITERATIONS }).into())
    };
    let user = if let Target::User(user) = target { user.as_ref() } else { None };
    ChangeForm::new("Set a user's password", fields, read)
        .with(Id::Name, user.map(|user| &user.name))
        .with(Id::Mode, user.and_then(|user| user.credentials.last()).map(|credential| &credential.mechanism))
}

pub fn delete_user(target: &Target) -> ChangeForm {
    let name = if let Target::User(Some(user)) = target { Some(user.name.as_str()) } else { None };
    ChangeForm::by_name("Delete a user", "User", name, |name| ChangeRequest::DeleteUser(name, None).into())
}
