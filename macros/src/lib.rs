//! The macros of Netwright.
