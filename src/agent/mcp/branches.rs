//! The tool that merges the caller's branch on trial.

use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::Caller;
use super::tool::{Entry, Reply, Tool, ToolError};

pub fn tools() -> Vec<Entry> {
    vec![Entry::of::<GetBranches>()]
}

/// Merges your work, committed or not, on trial with the base and each other branch. Gives conflicts, breaks and the order to land in.
#[derive(Deserialize, JsonSchema)]
struct GetBranches {}

impl Tool for GetBranches {
    const NAME: &str = "get_branches";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let rows = caller.client.snapshot().await?.rows;
        let unknown = |cause: &str| ToolError::Unknown(cause.to_owned());
        let checkout = caller.checkout.as_ref().ok_or_else(|| unknown("you are not in a git repository"))?;
        let project = crate::landing::Project::new(&caller.dirs, checkout, &rows);
        let overview = tokio::task::spawn_blocking(move || project.overview(crate::scout::ask)).await;
        let overview = overview
            .map_err(|error| unknown(&error.to_string()))?
            .map_err(|error| unknown(&format!("{error:#}")))?;
        let branch = checkout.place().branch.unwrap_or_default();
        let mut answer = serde_json::json!(overview.around(&branch));
        answer["you"] = branch.to_string().into();
        Ok(Reply::Json(answer))
    }
}
