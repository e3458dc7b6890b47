//! Paimon's errors in plain words.

use std::error::Error as Cause;

use paimon::Error::*;
use paimon::api::rest_error::RestError;
use tamis_core::{Error, ErrorKind};

/// Passes one of ours through Paimon.
pub fn carried(error: Error) -> paimon::Error {
    UnexpectedError { message: String::new(), source: Some(error.into()) }
}

fn below<'a>(cause: &'a (dyn Cause + 'static)) -> Option<&'a (dyn Cause + 'static)> {
    match cause.downcast_ref() {
        Some(UnexpectedError { source, .. }) => source.as_deref().map(|source| source as _),
        Some(IoUnexpected { source, .. }) => Some(&**source),
        _ => cause.source(),
    }
}

fn words(cause: &(dyn Cause + 'static)) -> String {
    match (cause.downcast_ref(), cause.downcast_ref::<opendal::Error>()) {
        (Some(DataInvalid { message, .. } | UnexpectedError { message, .. } | Unsupported { message }), _)
        | (Some(ConfigInvalid { message } | IoUnexpected { message, .. } | DataTypeInvalid { message }), _)
        | (Some(DataUnexpected { message, .. } | ParquetDataUnexpected { message, .. }), _) => message.clone(),
        (_, Some(cause)) => {
            let whole = cause.to_string();
            let path = whole.split_once("path: ").and_then(|(_, rest)| rest.split([',', '}']).next());
            format!("{} {} {}", cause.kind(), path.unwrap_or_default().trim(), cause.message())
        }
        _ => cause.to_string(),
    }
}

/// Whatever goes wrong with a table stops the run.
pub fn explain(error: paimon::Error) -> Error {
    let chain: Vec<_> = std::iter::successors(Some(&error as &dyn Cause), |&cause| below(cause)).collect();
    if let Some(ours) = chain.iter().find_map(|cause| cause.downcast_ref::<Error>()) {
        return Error { kind: if ours.kind == ErrorKind::Row { ErrorKind::Run } else { ours.kind }, ..ours.clone() };
    }
    let refusal = |cause: &&(dyn Cause + 'static)| match cause.downcast_ref() {
        Some(RestError::NotAuthorized { message } | RestError::Forbidden { message }) => Some(message.clone()),
        _ => None,
    };
    if let Some(message) = chain.iter().find_map(refusal) {
        return Error::run(format!("the catalog refuses the credentials ({message})"))
            .hint("check `token` or the `dlf.` keys under `paimon_catalog`, and their permissions");
    }
    let mut parts: Vec<String> = Vec::new();
    for part in chain.into_iter().map(words) {
        let part = part.trim().trim_end_matches('.');
        parts.extend((!parts.iter().any(|known| known.contains(part))).then(|| part.chars().take(400).collect()));
    }
    Error::run(parts.join(": "))
}
