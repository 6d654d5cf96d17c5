//! The pipelines of real Netty applications, in miniature. Each test runs with its input in one read,
//! and with one byte to a read.

mod gateway;
mod minecraft_proxy;
mod mqtt_broker;
mod port_unification;
mod rebuilding_client;
mod redis_client;
mod sniffing_broker;
mod socks;
mod support;
mod toy_http2;
mod tracking_server;
