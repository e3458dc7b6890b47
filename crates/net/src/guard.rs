//! Keeps addresses that come from data away from this machine and its network.

use std::net::{IpAddr, Ipv4Addr};

use tamis_core::Value;
use tamis_core::arguments::Param;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

/// The hosts that may be reached although they are not public.
#[derive(Clone, Debug)]
pub enum Allowed {
    All,
    Hosts(Vec<String>),
}

impl Param for Allowed {
    fn takes() -> String {
        "true or false, or a list of hosts".to_owned()
    }

    fn read(value: Value) -> Option<Self> {
        match bool::read(value.clone()) {
            Some(all) => Some(if all { Self::All } else { Self::Hosts(Vec::new()) }),
            None => Vec::read(value).map(Self::Hosts),
        }
    }
}

impl Allowed {
    pub(crate) fn lets(&self, host: &str, address: IpAddr) -> bool {
        match self {
            Self::All => true,
            Self::Hosts(hosts) => is_public(address) || hosts.iter().any(|it| it.eq_ignore_ascii_case(host)),
        }
    }
}

/// By IANA's registries of special-purpose addresses.
fn is_public(address: IpAddr) -> bool {
    let inner = |high: u16, low: u16| is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 lead to the IPv4 address that they hold.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => inner(high, low),
            [0x2001, 0, ..] => false,
            [first, ..] => first >> 13 == 1,
        },
    }
}

/// What the guard's refusal is, among other failures to connect.
#[derive(Debug)]
pub(crate) struct Private;

impl std::fmt::Display for Private {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("it leads to this machine or to a private network")
    }
}

impl std::error::Error for Private {}

/// Checks the very addresses that are then connected to, so that a name cannot change its mind in between.
#[derive(Debug)]
pub(crate) struct Guard(pub Allowed);

impl Resolver for Guard {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let found = DefaultResolver::default().resolve(uri, config, timeout)?;
        let is_proxy = config.proxy().is_some_and(|proxy| std::ptr::eq(proxy.uri(), uri));
        match is_proxy || found.iter().all(|it| self.0.lets(uri.host().unwrap_or_default(), it.ip())) {
            true => Ok(found),
            false => Err(ureq::Error::Other(Box::new(Private))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_pass() {
        let private = "0.0.0.0 127.9.9.9 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.100.1.1 255.255.255.255 :: ::1 \
            ::ffff:127.0.0.1 ::127.0.0.1 fe80::1 fd00::1 ff02::1 64:ff9b::a00:1 2002:7f00:1::";
        for (addresses, expected) in [(private, false), ("172.32.0.1 100.128.0.1 203.0.113.9 2001:db8::1", true)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
