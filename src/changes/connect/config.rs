//! Changing some settings of a connector, and leaving the others as the worker has them.

use futures_util::future::BoxFuture;

use super::{ConnectorPart, FoundConnector};
use crate::changes::{
    ApplyContext, ChangePlan, Changes, ItemValue, JournalEntry, PlanExecutor, PlanSummary, StepResult, listed, usage,
};
use crate::connect::{ConfigEdits, RawConfig, Secrets};
use crate::model::{ErrorCode, Problem, text};

/// Settings under these go to a converter, a transformation or a client, and so are not the connector's to define.
const PASSED_ON: [&str; 4] = [".converter.", ".override.", "transforms.", "predicates."];

/// It holds the secrets that the steps do not.
struct EditingConfig {
    connector: FoundConnector,
    before: RawConfig,
    edits: ConfigEdits,
}

pub(super) fn value_of(key: &str, config: &RawConfig, secrets: &Secrets) -> ItemValue {
    config.get(key).map(|value| secrets.setting(key, value)).into()
}

fn edited(config: &RawConfig, edits: &ConfigEdits) -> RawConfig {
    let mut config = config.clone();
    for (key, value) in edits {
        match value {
            Some(value) => config.insert(key.clone(), value.clone()),
            None => config.remove(key),
        };
    }
    config
}

fn check(edits: &ConfigEdits, secrets: &Secrets) -> Result<(), Problem> {
    for (key, value) in edits {
        let (cause, next_step) = match (key.as_str(), value) {
            ("", _) => ("a setting has no key".to_owned(), "Write it like tasks.max=2."),
            ("name", _) => ("a connector cannot be renamed".to_owned(), "Create another with Connect's own API."),
            ("connector.class", None) => ("a connector needs its class".to_owned(), "Set another one instead."),
            (_, Some(value)) if secrets.is_placeholder(key, value) => (
                format!("the new value of `{key}` holds a placeholder, which would replace the secret"),
                "Give the whole value, with the real secret in it.",
            ),
            _ => continue,
        };
        return Err(usage(cause, next_step));
    }
    Ok(())
}

impl Changes {
    pub(super) async fn plan_connector_config(
        &self,
        connector: FoundConnector,
        mut edits: ConfigEdits,
        undoing: Option<&JournalEntry>,
    ) -> Result<ChangePlan, Problem> {
        let name = &connector.name;
        let before = connector.config().await?;
        edits.retain(|key, value| before.get(key) != value.as_ref());
        let after = edited(&before, &edits);
        let secrets = connector.client.secrets_of(&[&before, &after]).await;
        check(&edits, &secrets)?;
        let mut summary = super::undo::summary(format!("Change the config of the connector {name}"), name, undoing);
        for key in edits.keys() {
            let part = ConnectorPart::Config { key: key.clone() };
            let step = connector.step(part, value_of(key, &before, &secrets), value_of(key, &after, &secrets));
            if [&step.before, &step.after].contains(&&ItemValue::Secret) {
                summary.final_because = Some("the journal holds no secrets");
            }
            summary.steps.push(step);
        }
        if !edits.is_empty() {
            connector.validate(&before, &after, &secrets, &mut summary).await?;
            summary.add_note("Connect restarts the connector and its tasks with the new config.");
        }
        self.plan_of(summary, EditingConfig { connector, before, edits }).await
    }
}

impl FoundConnector {
    async fn validate(
        &self,
        before: &RawConfig,
        after: &RawConfig,
        secrets: &Secrets,
        summary: &mut PlanSummary,
    ) -> Result<(), Problem> {
        // A plugin would try to log in with the placeholder.
        if after.iter().any(|(key, value)| secrets.is_placeholder(key, value)) {
            summary.add_note("This worker hides its secrets, so it validates the config only when it is applied.");
            return Ok(());
        }
        let validation = self.client.validate(after, secrets).await?;
        if !validation.errors.is_empty() {
            let cause = format!("the worker refuses that config: {}", listed(validation.errors));
            return Err(Problem::new(ErrorCode::Refused, cause, "Correct that, and try again. Nothing was changed."));
        }
        summary.add_note("The worker has validated the new config.");
        let known = || validation.known_keys.iter().map(String::as_str);
        for key in after.keys().filter(|key| !before.contains_key(*key)) {
            if known().all(|known| known != key) && PASSED_ON.iter().all(|part| !key.contains(part)) {
                let near = text::near_misses(key, known()).first().map(|near| format!(" Did you mean `{near}`?"));
                summary.add_note(format!(
                    "The plugin does not define `{key}`, and may ignore it.{}",
                    near.unwrap_or_default()
                ));
            }
        }
        Ok(())
    }
}

impl PlanExecutor for EditingConfig {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let FoundConnector { client, name } = &self.connector;
            // Read anew, so that what others have changed since the plan is kept.
            let now = self.connector.config().await?;
            let strays = listed(self.edits.keys().filter(|key| now.get(*key) != self.before.get(*key)).cloned());
            if !strays.is_empty() {
                let cause = format!("nothing was changed, because these have changed since the plan: {strays}");
                return Err(Problem::new(ErrorCode::Moved, cause, "Look at it again, and make a new change."));
            }
            let after = edited(&now, &self.edits);
            let secrets = client.secrets_of(&[&now, &after]).await;
            let outcome = client.edit_config(run.writer.permit(), name, &self.edits, &after, &secrets).await;
            Ok(vec![StepResult::from(outcome); run.steps().len()])
        })
    }
}
