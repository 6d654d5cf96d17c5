//! HTTP/1.1: the codecs, the aggregator, the tower stage and the examples.

mod client;
mod examples;
mod lifecycle;
mod messages;
mod properties;
mod refusals;
mod requests;
mod responses;
mod support;
mod tower;
mod upgrade;
