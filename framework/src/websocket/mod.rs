//! The websocket module.
