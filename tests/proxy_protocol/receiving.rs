use crate::support::*;
use netwright::embedded::EmbeddedLoop;
use netwright::proxy_protocol::{Network, ProxyError, ProxyHeader, ProxyProtocol};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(10);

fn required() -> Connection {
    Connection::new(ProxyProtocol::required())
}

fn optional(network: &str) -> Connection {
    Connection::new(ProxyProtocol::optional([network.parse().unwrap()]))
}

fn failure_of(input: &[u8]) -> ProxyError {
    let connection = required();
    connection.send(input);
    connection.failure()
}

#[test]
fn later_stages_see_the_client_from_the_start_and_the_stage_leaves() {
    for header in [V1, &v2(0x21, 0x11, &[ENDS])] {
        let connection = required();
        assert_eq!(connection.seen(), Seen::default());
        let seen = connection.send(&[header, b"hello"].concat());
        assert_eq!((seen.active, seen.bytes), (vec![addr(CLIENT)], b"hello".to_vec()));
        let header = seen.header.unwrap();
        assert_eq!(header.destination(), Some(addr("198.51.100.1:443")));
        assert_eq!(header.proxy_addr(), Some(addr(BALANCER)));
        assert_eq!(connection.channel.channel().peer_addr(), Some(addr(CLIENT)));

        connection.channel.advance(TIMEOUT);
        assert_eq!(connection.send(V1).bytes, [b"hello", V1].concat());
        connection.channel.end_input();
        assert_eq!(connection.seen().inactive, 1);
    }
}

#[test]
fn ipv6_clients_are_read_in_both_versions() {
    let ip = "2001:db8::7".parse::<std::net::Ipv6Addr>().unwrap().octets();
    for header in
        [b"PROXY TCP6 2001:db8::7 2001:db8::7 1 2\r\n", &v2(0x21, 0x21, &[&ip, &ip, &[0, 1, 0, 2]])[..]]
    {
        assert_eq!(required().send(header).active, [addr("[2001:db8::7]:1")]);
    }
}

#[test]
fn a_header_that_names_no_ip_client_leaves_the_peer_alone() {
    let headers = [
        b"PROXY UNKNOWN\r\n".to_vec(),
        b"PROXY UNKNOWN any words at all may follow it\r\n".to_vec(),
        v2(0x20, 0x00, &[]),
        v2(0x20, 0x11, &[ENDS, b"x"]),
        v2(0x21, 0x00, &[b"skipped"]),
        v2(0x21, 0x31, &[&[0; 216]]),
    ];
    for header in headers {
        let seen = required().send(&[&header[..], b"!"].concat());
        assert_eq!((seen.active, seen.bytes), (vec![addr(BALANCER)], b"!".to_vec()), "{header:?}");
        assert_eq!(seen.header.unwrap().source(), None);
    }
}

#[test]
fn tlvs_are_kept_in_order() {
    let header = required().send(&v2(0x21, 0x11, &[ENDS, b"\x02\0\x03a.b", b"\xea\0\0"])).header.unwrap();
    assert_eq!(header.tlv(ProxyHeader::AUTHORITY).unwrap(), "a.b");
    assert_eq!(header.tlvs().map(|(kind, _)| kind).collect::<Vec<_>>(), [2, 0xea]);
}

#[test]
fn a_checksum_is_verified() {
    let mut header = v2(0x21, 0x11, &[ENDS, b"\x03\0\x04", &CHECKSUM]);
    let seen = required().send(&header);
    assert_eq!(seen.active, [addr(CLIENT)]);
    assert_eq!(seen.header.unwrap().to_v2(), header);
    header[19] ^= 1;
    assert_eq!(failure_of(&header), ProxyError::Checksum);
}

/// Worked out with the processor's CRC-32C instruction.
const CHECKSUM: [u8; 4] = [0x99, 0x8a, 0x61, 0x35];

#[test]
fn a_missing_header_is_refused_at_the_first_wrong_byte() {
    for input in [&b"G"[..], b"PROXYX", b"proxy ", b"\r\nx"] {
        assert_eq!(failure_of(input), ProxyError::Missing);
    }
}

#[test]
fn a_malformed_header_is_refused() {
    let headers = [
        b"PROXY \n".to_vec(),
        b"PROXY TCP4 192.0.2.7 198.51.100.1 5000 443\n".to_vec(),
        b"PROXY TCP4 192.0.2.7 198.51.100.1 5000\r\n".to_vec(),
        b"PROXY TCP4 192.0.2.7 198.51.100.1 65536 443\r\n".to_vec(),
        b"PROXY TCP4 ::1 ::1 1 2\r\n".to_vec(),
        b"PROXY UNKNOWN\r\xc3\xa9\r\n".to_vec(),
        v2(0x11, 0x11, &[ENDS]),
        v2(0x22, 0x11, &[ENDS]),
        v2(0x21, 0x21, &[ENDS]),
        v2(0x21, 0x11, &[ENDS, b"\x02\0\x09short"]),
    ];
    for header in headers {
        assert!(matches!(failure_of(&header), ProxyError::Malformed(_)), "{header:?}");
    }
}

#[test]
fn a_long_header_is_refused_before_it_has_all_come() {
    assert_eq!(failure_of(&[b"PROXY ", &[b'1'; 101][..]].concat()), ProxyError::TooLong { limit: 107 });
    assert_eq!(failure_of(&v2(0x20, 0, &[&[0; 8177]])[..16]), ProxyError::TooLong { limit: 8192 });
    assert_eq!(required().send(&v2(0x20, 0, &[&[0; 8176]])).active.len(), 1);
    let roomy = Connection::new(ProxyProtocol::required().max_header_size(9000));
    assert_eq!(roomy.send(&v2(0x20, 0, &[&[0; 8177]])).active.len(), 1);
}

#[test]
fn a_trickle_does_not_put_off_the_timeout() {
    for connection in [required(), optional("10.0.0.0/8")] {
        connection.send(&V1[..8]);
        connection.channel.advance(TIMEOUT / 2);
        connection.send(&V1[8..12]);
        connection.channel.advance(TIMEOUT / 2);
        assert_eq!(connection.failure(), ProxyError::Timeout(TIMEOUT));
    }
}

#[test]
fn an_end_inside_the_header_is_an_error_and_one_before_it_is_not() {
    let cut = required();
    cut.send(&V1[..20]);
    cut.channel.end_input();
    assert_eq!(cut.failure(), ProxyError::Truncated);

    let health_check = required();
    health_check.channel.end_input();
    assert!(health_check.channel.is_closed());
    assert_eq!(health_check.seen(), Seen::default());
}

#[test]
fn only_trusted_peers_are_believed() {
    let stage = ProxyProtocol::required().trusting(Network::LOOPBACK);
    assert_eq!(Connection::new(stage.clone()).failure(), ProxyError::Untrusted(addr(BALANCER).ip()));
    let wider = Connection::new(stage.trusting(["10.0.0.1".parse().unwrap()]));
    assert_eq!(wider.send(V1).active, [addr(CLIENT)]);

    let seen = optional("10.0.1.0/24").send(V1);
    assert_eq!((seen.active, seen.bytes, seen.header), (vec![addr(BALANCER)], V1.to_vec(), None));
}

#[test]
fn an_optional_header_costs_a_direct_client_nothing() {
    assert_eq!(optional("10.0.0.0/8").send(V1).active, [addr(CLIENT)]);
    let endings: [fn(&Connection); 3] =
        [|it| drop(it.send(b"B")), |it| it.channel.advance(TIMEOUT), |it| it.channel.end_input()];
    for (ending, (bytes, inactive)) in endings.into_iter().zip([("PROB", 0), ("PRO", 0), ("PRO", 1)]) {
        let connection = optional("10.0.0.0/8");
        assert_eq!(connection.send(b"PRO"), Seen::default());
        ending(&connection);
        let expected =
            Seen { active: vec![addr(BALANCER)], bytes: bytes.into(), inactive, ..Seen::default() };
        assert_eq!(connection.seen(), expected);
    }
}

#[test]
fn the_header_is_read_with_auto_read_off() {
    let connection =
        Connection::on(EmbeddedLoop::new().config(|it| it.auto_read = false), ProxyProtocol::required());
    connection.send(&V1[..9]);
    assert_eq!(connection.send(&V1[9..]).active, [addr(CLIENT)]);
}

#[test]
fn networks_hold_the_addresses_under_their_prefix() {
    let holds = |network: &str, ip: &str| network.parse::<Network>().unwrap().contains(ip.parse().unwrap());
    assert!(holds("10.0.0.0/9", "10.127.255.255") && !holds("10.0.0.0/9", "10.128.0.0"));
    assert!(
        holds("10.0.0.0/8", "::ffff:10.1.2.3") && holds("0.0.0.0/0", "1.2.3.4") && !holds("0.0.0.0/0", "::1")
    );
    assert!(holds("fd00::/8", "fd12::1") && !holds("::1", "::2"));
    for text in ["10.0.0.0/33", "::/129", "10.0.0/8", "10.0.0.0/", "010.0.0.0/8", ""] {
        assert_eq!(text.parse::<Network>(), Err(ProxyError::InvalidNetwork(text.into())));
    }
}

#[test]
fn a_timeout_of_zero_is_no_limit() {
    let connection = Connection::new(ProxyProtocol::required().timeout(Duration::ZERO));
    connection.channel.advance(TIMEOUT * 100);
    assert_eq!(connection.send(V1).active, [addr(CLIENT)]);
}
