//! The proxy_protocol module.
