//! What talking to any provider takes: its settings, its answers, and its rate limits.

use std::time::Duration;

use serde_json::Value;
use toolyard_sdk::http::{Request, Response};

/// A silent server is given up on before the call's default deadline, so that the error names it.
pub const PATIENCE: Duration = Duration::from_secs(20);

const RETRIES: u32 = 2;
const LONGEST_WAIT_SECONDS: u64 = 3;

/// A value from `env` under [plugins.research].
pub fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The seconds that a `Retry-After` header asks to wait.
pub fn retry_after(response: &Response) -> Option<u64> {
    response.header("retry-after")?.trim().parse().ok()
}

/// Sends a request. If the provider is busy and `wait` finds that it is only for a moment, waits
/// and sends it again.
pub fn ask(
    provider: &str,
    request: Request,
    wait: fn(&Response) -> Option<u64>,
) -> Result<Response, String> {
    let mut retries = 0;
    loop {
        let sent = request.clone().timeout(PATIENCE).send();
        let response = sent.map_err(|error| format!("Cannot reach {provider}: {error}."))?;
        match (response.status(), wait(&response)) {
            (429 | 503, Some(seconds @ ..=LONGEST_WAIT_SECONDS)) if retries < RETRIES => {
                std::thread::sleep(Duration::from_secs(seconds));
                retries += 1;
            }
            _ => return Ok(response),
        }
    }
}

/// The body, or null if it is not JSON.
pub fn json(response: &Response) -> Value {
    serde_json::from_slice(response.bytes()).unwrap_or_default()
}

pub fn rate_limited(provider: &str, seconds: Option<u64>) -> String {
    let when = match seconds {
        None => "later".to_owned(),
        Some(seconds @ ..120) => format!("in {seconds} s"),
        Some(seconds @ ..7200) => format!("in {} minutes", seconds.div_ceil(60)),
        Some(seconds) => format!("in {} hours", seconds.div_ceil(3600)),
    };
    format!("{provider} is limiting requests. Try again {when}.")
}

/// The error for a response that is no success, or not what `provider` sends.
pub fn unexpected(provider: &str, response: &Response, detail: Option<&str>) -> String {
    match (response.status(), detail) {
        (status, Some(detail)) => format!("{provider} answered with status {status}: {detail}"),
        (200, None) => format!(
            "The answer is not one of {provider}'s. Check the URL in `env` under [plugins.research]."
        ),
        (status, None) => format!("{provider} answered with status {status}."),
    }
}
