//! `klane mcp`, driven by the official SDK's client.

#![allow(dead_code, reason = "each test binary uses its own part of this")]

use rmcp::model::{CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest};
use rmcp::service::{PeerRequestOptions, RequestHandle, RunningService};
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::support::klane::Klane;

pub struct Client {
    pub service: RunningService<RoleClient, ()>,
    pub process_id: u32,
    pub runtime: Runtime,
}

pub fn parameters(tool: &str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool.to_owned()).with_arguments(rmcp::model::object(arguments))
}

pub fn text(result: &CallToolResult) -> &str {
    &result.content[0].as_text().unwrap().text
}

impl Client {
    pub fn start(klane: &Klane, flags: &[&str]) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let command = tokio::process::Command::from(klane.command(&[&["mcp"], flags].concat()));
        let (process_id, service) = runtime.block_on(async {
            let process = TokioChildProcess::new(command).unwrap();
            (process.id().unwrap(), ().serve(process).await.unwrap())
        });
        Self { service, process_id, runtime }
    }

    /// As it came, with every digit.
    #[track_caller]
    pub fn text(&self, tool: &str, arguments: Value) -> String {
        let result = self.runtime.block_on(self.service.call_tool(parameters(tool, arguments))).unwrap();
        assert_eq!(result.is_error, Some(false), "{}", text(&result));
        text(&result).to_owned()
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments)).unwrap()
    }

    /// Of a call that must be complete.
    #[track_caller]
    pub fn data(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments);
        assert_eq!(result["complete"], true, "{result}");
        result["untrusted_data"].take()
    }

    /// Checks that the call fails with this code, and that the error holds each of `words`.
    #[track_caller]
    pub fn fails(&self, tool: &str, arguments: Value, code: &str, words: &[&str]) {
        let result = self.runtime.block_on(self.service.call_tool(parameters(tool, arguments))).unwrap();
        let error: Value = serde_json::from_str(text(&result)).unwrap();
        assert_eq!((result.is_error, error["code"].as_str()), (Some(true), Some(code)), "{error}");
        words.iter().for_each(|word| assert!(text(&result).contains(word), "`{word}` is not in: {error}"));
    }

    /// Does not wait for the result.
    pub fn begin(&self, tool: &str, arguments: Value) -> RequestHandle<RoleClient> {
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(parameters(tool, arguments)));
        self.runtime.block_on(self.service.send_cancellable_request(request, PeerRequestOptions::no_options())).unwrap()
    }

    /// How many connections the server has open. Its stdin and stdout are pipes.
    #[cfg(target_os = "linux")]
    pub fn connections(&self) -> usize {
        let established = std::fs::read_to_string(format!("/proc/{}/net/tcp", self.process_id)).unwrap();
        let inodes: Vec<&str> = established.lines().filter_map(|line| line.split_whitespace().nth(9)).collect();
        let open = std::fs::read_dir(format!("/proc/{}/fd", self.process_id)).unwrap();
        let open = open.filter_map(|entry| std::fs::read_link(entry.ok()?.path()).ok());
        open.filter(|file| inodes.iter().any(|inode| file.as_os_str() == &*format!("socket:[{inode}]"))).count()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(self.service.close());
    }
}

/// One field of every entry.
#[track_caller]
pub fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}
