//! The addresses and credentials of stores, under the names that Paimon, Hadoop and the environment give them.

use std::collections::{BTreeMap, HashMap};

use tamis_core::params::Params;
use tamis_core::{Error, Result, did_you_mean};

const RETRIES: &str = "retry.count";
const DEFAULT_RETRIES: usize = 8;
const PREFIXES: [(&str, &str); 6] =
    [("fs.s3a.", "s3"), ("fs.s3.", "s3"), ("s3a.", "s3"), ("s3.", "s3"), ("fs.oss.", "oss"), ("oss.", "oss")];

/// For each setting of a service: its name in OpenDAL, its names after a prefix, and its variables.
type Setting = (&'static str, &'static [&'static str], &'static [&'static str]);

/// OpenDAL itself finds AWS credentials in the environment, in profiles and in the machine's role.
const S3: &[Setting] = &[
    ("endpoint", &["endpoint"], &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT", "AWS_S3_ENDPOINT"]),
    ("region", &["region", "endpoint.region"], &["AWS_REGION", "AWS_DEFAULT_REGION"]),
    ("access_key_id", &["access-key", "access-key-id"], &[]),
    ("secret_access_key", &["secret-key", "access-key-secret", "secret-access-key"], &[]),
    ("session_token", &["session-token", "security-token"], &[]),
    ("profile", &["profile"], &[]),
    ("role_arn", &["role-arn", "assumed.role.arn"], &[]),
    ("skip_signature", &["anonymous"], &[]),
    ("path_style", &["path-style-access"], &[]),
    ("server_side_encryption", &["server-side-encryption", "server-side-encryption-algorithm"], &[]),
    ("server_side_encryption_aws_kms_key_id", &["server-side-encryption-key"], &[]),
    ("disable_ec2_metadata", &[], &["AWS_EC2_METADATA_DISABLED"]),
];

const OSS: &[Setting] = &[
    ("endpoint", &["endpoint"], &["OSS_ENDPOINT"]),
    ("region", &["region"], &["OSS_REGION"]),
    ("access_key_id", &["accessKeyId"], &["OSS_ACCESS_KEY_ID"]),
    ("access_key_secret", &["accessKeySecret"], &["OSS_ACCESS_KEY_SECRET"]),
    ("security_token", &["securityToken"], &["OSS_SESSION_TOKEN"]),
    ("skip_signature", &["anonymous"], &[]),
    ("path_style", &["path-style-access"], &[]),
    ("server_side_encryption", &["server-side-encryption", "server-side-encryption-algorithm"], &[]),
    ("server_side_encryption_key_id", &["server-side-encryption-key-id"], &[]),
];

/// These come together or not at all, so that one source's key is never signed with another's secret.
const CREDENTIALS: [&str; 5] =
    ["access_key_id", "secret_access_key", "access_key_secret", "session_token", "security_token"];

fn settings(service: &str) -> &'static [Setting] {
    if service == "s3" { S3 } else { OSS }
}

/// The service and the setting that `key` names. Case and punctuation after the prefix do not count.
fn setting(key: &str) -> Option<(&'static str, &'static str)> {
    let bare = |name: &str| name.to_lowercase().replace(['-', '.', '_'], "");
    let (name, service) = PREFIXES.iter().find_map(|(prefix, service)| Some((key.strip_prefix(prefix)?, *service)))?;
    let known = settings(service).iter().find(|(_, names, _)| names.iter().any(|known| bare(known) == bare(name)))?;
    Some((service, known.0))
}

/// Options as texts, with each `${NAME}` replaced by that variable of the environment. Nested keys join with dots.
pub fn text_options(given: &Params) -> Result<BTreeMap<String, String>> {
    let mut options = BTreeMap::new();
    for (key, value) in given.iter().filter(|(_, value)| !value.is_null()) {
        if let Some(inner) = value.as_object() {
            options.extend(text_options(inner)?.into_iter().map(|(below, text)| (format!("{key}.{below}"), text)));
            continue;
        }
        let (whole, mut text) = (value.as_str().map_or_else(|| value.to_string(), str::to_owned), String::new());
        let mut rest = whole.as_str();
        while let Some((before, after)) = rest.split_once("${")
            && let Some((name, after)) = after.split_once('}')
        {
            let unset =
                |_| Error::usage(format!("`{key}` names the variable `{name}`, which is not set")).hint("export it");
            text.extend([before, &std::env::var(name).map_err(unset)?]);
            rest = after;
        }
        options.insert(key.clone(), text + rest);
    }
    Ok(options)
}

#[derive(Clone, Default)]
pub struct Keys {
    given: HashMap<(&'static str, &'static str), String>,
    retries: Option<usize>,
}

impl Keys {
    /// Takes those of `options` that are about stores, in place of what it had.
    pub fn add<'a>(&mut self, options: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<()> {
        let mut added = HashMap::new();
        for (key, value) in options {
            if key == RETRIES {
                let count = value.parse().map_err(|_| Error::usage(format!("`{RETRIES}` takes a whole number")))?;
                self.retries = Some(count);
            }
            // Objects would be written without the protection that was asked for.
            if key.contains("encryption") && setting(key).is_none() {
                return Err(Error::usage(format!("`{key}` is not supported")).hint("make it the bucket's default"));
            }
            added.extend(setting(key).filter(|_| !value.is_empty()).map(|setting| (setting, value.clone())));
        }
        let is_renewed = |service| added.contains_key(&(service, "access_key_id"));
        self.given.retain(|(service, name), _| !(CREDENTIALS.contains(name) && is_renewed(*service)));
        self.given.extend(added);
        Ok(())
    }

    pub fn refuse_unknown<'a>(mut keys: impl Iterator<Item = &'a String>) -> Result<()> {
        let Some(key) = keys.find(|key| *key != RETRIES && setting(key).is_none()) else { return Ok(()) };
        let named = |prefix: &'static str, service| {
            settings(service).iter().filter_map(move |(_, names, _)| Some(format!("{prefix}{}", names.first()?)))
        };
        let known: Vec<_> = named("s3.", "s3").chain(named("fs.oss.", "oss")).chain([RETRIES.to_owned()]).collect();
        let hint = did_you_mean(key, known.iter().map(String::as_str));
        Err(Error::usage(format!("`storage_options` has no option `{key}`"))
            .hint(hint.unwrap_or_else(|| format!("there are {}", known.join(", ")))))
    }

    pub(crate) fn retries(&self) -> usize {
        self.retries.unwrap_or(DEFAULT_RETRIES)
    }

    /// OpenDAL's settings for a bucket.
    pub(crate) fn config(&self, service: &'static str, bucket: &str) -> Result<HashMap<String, String>> {
        let has_key = self.given.contains_key(&(service, "access_key_id"));
        let value = |(name, _, variables): &Setting| {
            let mut variables = variables.iter().filter(|_| !(has_key && CREDENTIALS.contains(name)));
            let from_environment = || variables.find_map(|it| std::env::var(it).ok().filter(|it| !it.is_empty()));
            Some((name.to_string(), self.given.get(&(service, name)).cloned().or_else(from_environment)?))
        };
        let mut config: HashMap<_, _> = settings(service).iter().filter_map(value).collect();
        let has_secret = config.contains_key("secret_access_key") || config.contains_key("access_key_secret");
        if config.contains_key("access_key_id") != has_secret {
            return Err(Error::usage(format!("`{service}://` has only one of an access key and its secret"))
                .hint("give both, or neither"));
        }
        for flag in ["skip_signature", "disable_ec2_metadata", "path_style"] {
            config.entry(flag.into()).and_modify(|it| *it = it.eq_ignore_ascii_case("true").to_string());
        }
        let path_style = config.remove("path_style").map(|flag| flag == "true");
        if service == "s3" {
            let by_path = path_style.unwrap_or(config.contains_key("endpoint") || bucket.contains('.'));
            config.insert("enable_virtual_host_style".into(), (!by_path).to_string());
        } else {
            let of_region =
                config.remove("region").map(|it| format!("oss-{}.aliyuncs.com", it.trim_start_matches("oss-")));
            let endpoint = config.remove("endpoint").or(of_region).ok_or_else(|| {
                Error::usage("`oss://` needs an endpoint").hint("set `fs.oss.endpoint` under `storage_options`")
            })?;
            config.insert("endpoint".into(), endpoint);
            config.extend((path_style == Some(true)).then(|| ("addressing_style".into(), "path".into())));
        }
        config.entry("endpoint".into()).and_modify(|it| {
            *it = format!("{}{}", if it.contains("://") { "" } else { "https://" }, it.trim_end_matches('/'));
        });
        config.insert("bucket".into(), bucket.into());
        Ok(config)
    }
}
