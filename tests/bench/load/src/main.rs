//! The load generator: one thread, loopback only, every reply checked.
//!
//! `load KIND [--conns N] [--size BYTES] [--depth N] [--text ascii|mixed|wide] [--head small|browser] [--drip true]`
//!
//! It prints `listening on ADDR` (where a proxy or client under test connects), reads the server's address from its
//! input, connects and prints `ready`. Each further line is a number of seconds: it runs that long and prints the
//! result as JSON. It spins while it waits, so the server never pays to wake it.

mod check;
mod closed_loop;
mod connections;
mod lockstep;
mod ring;
mod script;
mod socket;
mod tally;
mod tls;

use bench_common::{CLIENT_CONNECTIONS, flag, listeners, loopback, mode};
use script::Script;
use std::net::{SocketAddr, TcpListener};

/// Runs for about so many seconds and gives the result as JSON.
type Workload = Box<dyn FnMut(f64) -> String>;

fn workload(kind: &str, server: SocketAddr, listener: &TcpListener) -> Workload {
    let conns = flag("--conns").unwrap_or(16);
    let script = Script::new(kind, flag("--size").unwrap_or(32), flag("--depth").unwrap_or(1));
    let open = move || script.open(server);
    match kind {
        "chat" => lockstep::chat(script, (0..conns).map(|_| open()).collect()),
        "udp" => lockstep::udp(script, server, conns),
        "tls" => tls::echo(script, server, conns),
        "handshake" => tls::handshakes(script, server, conns),
        "churn" => connections::churn(script, server, conns),
        "proxy" => {
            closed_loop::relay(script, (0..conns).flat_map(|_| [open(), socket::accept(listener)]).collect())
        }
        "client" => {
            let accept = |_| {
                let mut socket = socket::accept(listener);
                socket::expect(&mut socket, script.first_client_requests());
                socket
            };
            closed_loop::echo(script, (0..CLIENT_CONNECTIONS).map(accept).collect(), 0)
        }
        _ if flag("--idle") == Some(true) => connections::idle(script, server, conns),
        _ if flag("--drip") == Some(true) => lockstep::drip(script, (0..conns).map(|_| open()).collect()),
        _ => closed_loop::echo(script, (0..conns).map(|_| open()).collect(), 1),
    }
}

fn main() {
    let listener = listeners(1).remove(0);
    let mut lines = std::io::stdin().lines().map(|line| line.expect("input"));
    let server = loopback(&lines.next().expect("the server's address"));
    let mut run = workload(&mode(), server, &listener);
    println!("ready");
    for line in lines {
        let secs = line.parse().expect("seconds");
        assert!(secs <= 600.0, "at most 600 seconds");
        println!("{}", run(secs));
    }
}
