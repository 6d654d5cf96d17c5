//! The tls module.
