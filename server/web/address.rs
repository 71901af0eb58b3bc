//! Which addresses are not on the public internet, by IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_private_v4(address),
        IpAddr::V6(address) => is_private_v6(address),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    let is_reserved = matches!(
        address.octets(),
        [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
    );
    is_reserved || address.is_loopback() || address.is_private() || address.is_link_local()
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address that they hold.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => {
            is_private_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        [0x2001, 0, ..] => true,
        [first, ..] => !(0x2000..0x4000).contains(&first),
    }
}

#[test]
fn only_the_public_internet_is_public() {
    let private = "0.0.0.0 10.0.0.1 100.64.0.1 100.127.255.255 127.9.9.9 169.254.0.7 172.16.0.1 172.31.255.255 192.0.0.8 \
        192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:c0a8:101:: \
        2001::1 fc00::1 fd12::1 fe80::1 ff02::1";
    let public = "9.255.255.255 100.63.0.1 100.128.0.1 172.15.0.1 172.32.0.1 192.169.0.1 203.0.113.7 \
        ::ffff:203.0.113.7 64:ff9b::cb00:7107 2001:db8::1";
    for (list, expected) in [(private, true), (public, false)] {
        for address in list.split(' ') {
            assert_eq!(is_private(address.parse().unwrap()), expected, "{address}");
        }
    }
}
