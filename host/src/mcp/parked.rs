//! Calls that wait between two requests, while a client of the new generation asks its user.
//!
//! The retry resumes the very call that asked, so the change that was shown is the one committed.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, InputRequiredResult, RequestStateCodec, SealOptions};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::approval::Question;
use super::call::ServedCall;
use super::random_bytes;
use crate::support::Error;

/// Past this, the oldest call is given up: its client has most likely left.
const MOST_PARKED: usize = 64;

/// A call, and the question that holds it up.
pub(super) struct Waiting {
    pub running: ServedCall,
    pub question: Question,
}

/// A digest of a call's tool and arguments, which its retry must repeat.
pub(super) struct CallFingerprint([u8; 32]);

impl CallFingerprint {
    pub fn of(request: &CallToolRequestParams) -> Self {
        let mut call = json!([request.name, request.arguments.clone().unwrap_or_default()]);
        call.sort_all_objects();
        Self(Sha256::digest(call.to_string()).into())
    }
}

/// One endpoint's parked calls. Its key is its own, which binds a state to the scope.
pub(super) struct Parked {
    /// Starts every state that was sealed here, to tell a damaged one from another replica's.
    issuer: String,
    codec: RequestStateCodec,
    table: Mutex<ParkedCalls>,
}

#[derive(Default)]
struct ParkedCalls {
    last_ticket: u64,
    calls: BTreeMap<u64, Waiting>,
}

impl Parked {
    pub fn new() -> Result<Self, Error> {
        let key = random_bytes::<{ RequestStateCodec::MIN_KEY_LENGTH }>()?;
        Ok(Self {
            issuer: BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<9>()?),
            codec: RequestStateCodec::try_new(key).expect("the key has the length asked for"),
            table: Mutex::default(),
        })
    }

    /// Keeps the call, and gives the answer that asks its question.
    pub fn park(&self, waiting: Waiting, subject: &CallFingerprint) -> InputRequiredResult {
        let question = waiting.question.input_requests();
        let mut table = self.table.lock();
        table.calls.retain(|_, waiting| !waiting.running.is_finished());
        if table.calls.len() >= MOST_PARKED {
            table.calls.pop_first();
        }
        table.last_ticket += 1;
        let handle_slot = table.last_ticket;
        table.calls.insert(handle_slot, waiting);

        let bound = SealOptions::new().associated_data(&subject.0);
        let sealed = self.codec.seal_with(handle_slot.to_string().as_bytes(), &bound);
        InputRequiredResult::new(Some(question), Some(format!("{}.{sealed}", self.issuer)))
    }

    /// Hands the call back, once. None if the state comes from another replica, profile or run:
    /// the call then starts afresh, and asks again.
    pub fn take(
        &self,
        state: &str,
        subject: &CallFingerprint,
    ) -> Result<Option<Waiting>, ErrorData> {
        let Some(sealed) = state.strip_prefix(&self.issuer).and_then(|rest| rest.strip_prefix('.'))
        else {
            return Ok(None);
        };
        let refuse = |why: &str| {
            ErrorData::invalid_params(format!("{why}: call again without `requestState`"), None)
        };
        let handle_slot: u64 = self
            .codec
            .open_json_with(sealed, &subject.0)
            .map_err(|_| refuse("the approval was not given for this tool and these arguments"))?;
        let waiting = self.table.lock().calls.remove(&handle_slot);
        waiting.map(Some).ok_or_else(|| refuse("the approval was already used, or has expired"))
    }
}
