//! What judges one exact tree before the gate decides: checks, evidence, contracts and handoffs, and the landing
//! that joins them. Internal to sameworld.

pub mod checks;
pub mod contracts;
pub mod evidence;
pub mod handoff;
pub mod landing;
