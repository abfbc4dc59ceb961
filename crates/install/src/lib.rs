//! Installing, removing and testing hooks. Internal to sameworld.
