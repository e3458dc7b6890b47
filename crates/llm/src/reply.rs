//! Reads an HTTP reply as a JSON result or as a fault, and says how far the fault reaches.

use std::time::Duration;

use serde_json::Value;
use tamis_net::retry_after;
use ureq::http::Response;

const CHECK_ADDRESS: &str = "check `api_base`, which usually ends in /v1";

pub(crate) enum Cause {
    /// The server refuses this input, and may take the next.
    Input,
    /// The server or its model does not take this field of the request.
    Parameter(String),
    /// No request will succeed until the user follows this hint.
    Setup(&'static str),
    /// Another attempt may succeed.
    Outage { retry_after: Option<Duration> },
    /// As `Outage`, but the input may be to blame: the server broke down on it, or took too long.
    Breakdown,
}

pub(crate) struct Fault {
    pub cause: Cause,
    /// In the server's or the library's words, so it may repeat a secret.
    pub detail: String,
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        let detail = error.to_string();
        // A failed handshake arrives as an I/O error, told apart only by its text.
        let cause = match error {
            ureq::Error::BodyExceedsLimit(_) => Cause::Input,
            ureq::Error::Timeout(_) => Cause::Breakdown,
            _ if detail.contains("certificate") => {
                Cause::Setup("add the server's certificate authority to the system's, or name it in SSL_CERT_FILE")
            }
            _ => Cause::Outage { retry_after: None },
        };
        Self { cause, detail }
    }
}

pub(crate) fn interpret(response: &Response<Vec<u8>>) -> Result<Value, Fault> {
    let status = response.status();
    let Ok(body) = serde_json::from_slice::<Value>(response.body()) else {
        let text = String::from_utf8_lossy(response.body());
        return Err(match status.is_success() {
            true => Fault { cause: Cause::Setup(CHECK_ADDRESS), detail: format!("the reply is not JSON: {text}") },
            false => fault(response, &text.into()),
        });
    };
    // Gateways report errors inside a 200 reply. Older vLLM puts the error's fields at the top level.
    let error = [&body["error"], &body["choices"][0]["error"]].into_iter().find(|error| !error.is_null());
    match error {
        Some(error) => Err(fault(response, error)),
        None if !status.is_success() || body["object"] == "error" => Err(fault(response, &body)),
        None => Ok(body),
    }
}

fn fault(response: &Response<Vec<u8>>, error: &Value) -> Fault {
    let message = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str);
    let message = message.map_or_else(|| error.to_string(), str::to_owned);
    let is = |name: &str| error["code"] == name || error["type"] == name;
    let status = match response.status() {
        status if !status.is_success() => status.as_u16().into(),
        _ if is("invalid_request_error") || is("content_filter") => 400,
        _ => error["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(500),
    };
    let cause = match (status, error["param"].as_str()) {
        _ if is("insufficient_quota") || status == 402 => Cause::Setup("check the account's credit"),
        _ if is("model_not_found") => Cause::Setup("check the model's name against the server's /models"),
        _ if is("invalid_api_key") || matches!(status, 401 | 403) => {
            Cause::Setup("check the API key, and that it may use this model")
        }
        (_, Some(name)) if is("unsupported_parameter") || is("unsupported_value") || is("unknown_parameter") => {
            Cause::Parameter(name.to_owned())
        }
        (400 | 413 | 422, _) => Cause::Input,
        (404, _) => Cause::Setup("check the model's name, and `api_base`, which usually ends in /v1"),
        (300..400, _) => Cause::Setup("redirects are not followed; give the final address as `api_base`"),
        (501, _) => Cause::Setup("check that the server was started with support for this kind of request"),
        (500 | 504, _) if retry_after(response.headers()).is_none() => Cause::Breakdown,
        (408 | 409 | 425 | 429 | 500.., _) => Cause::Outage { retry_after: retry_after(response.headers()) },
        _ => Cause::Setup(CHECK_ADDRESS),
    };
    Fault { cause, detail: format!("{}: {message}", response.status()) }
}
