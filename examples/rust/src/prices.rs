use std::collections::HashMap;
use std::env;
use std::error::Error;

use toolyard_sdk::http;

/// Each item's price, in cents. The host adds the secret to the request.
pub fn fetch(currency: &str) -> Result<HashMap<String, i64>, Box<dyn Error>> {
    let service = env::var("PRICES_URL").unwrap_or_else(|_| "http://127.0.0.1:8000".into());
    let response = http::get(format!("{service}/prices")).query("currency", currency).send()?;
    if !response.is_success() {
        return Err(format!("The price service answered {}.", response.status()).into());
    }
    Ok(serde_json::from_slice(response.bytes())?)
}
