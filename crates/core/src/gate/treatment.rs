//! How the gate treats each kind of request.

use crate::proposal::Intent;
use crate::verdict::Layer;
use crate::verdict::Layer::{Budget, Evidence, Freshness, History, Scope};

/// A kind of request that gets a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Writes, spends, holds, effects and the undo of facts.
    Facts,
    Landing,
    Hook,
    FileUndo,
    FileWrite,
    ToolCall,
    Done,
    Check,
    Handoff,
}

/// Which observe modes turn a refusal into an acceptance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observed {
    /// `mode = "observe"` under `[gate]`.
    ByPolicy,
    /// That, and `init --observe`.
    ByPolicyOrInit,
}

/// One row of the gate's table.
pub struct Treatment {
    /// The layers that judge it. Any other is not established.
    pub layers: &'static [Layer],
    /// The layers for which `require` binds it. One that it could never satisfy would trap its agent.
    pub required: &'static [Layer],
    pub observed: Observed,
    /// Whether its verdict delivers the agent's notices. Where that is seldom shown, they wait.
    pub has_notices: bool,
}

impl Kind {
    #[rustfmt::skip]
    pub fn treatment(self) -> Treatment {
        use Observed::{ByPolicy, ByPolicyOrInit};
        let (layers, required, observed, has_notices): (&[Layer], &[Layer], _, _) = match self {
            Self::Facts     => (Layer::ALL,                                     Layer::ALL,  ByPolicy,       true),
            Self::Landing   => (Layer::ALL,                                     Layer::ALL,  ByPolicy,       true),
            Self::Hook      => (&[Scope, Freshness, Budget, History, Evidence], &[Scope],    ByPolicyOrInit, false),
            Self::FileUndo  => (&[Scope, Freshness],                            &[Scope],    ByPolicy,       false),
            Self::FileWrite => (&[Scope, Freshness],                            &[Scope],    ByPolicy,       false),
            Self::ToolCall  => (&[Scope, Freshness, Budget],                    &[],         ByPolicy,       false),
            Self::Done      => (&[Scope, Freshness, Evidence],                  &[Evidence], ByPolicy,       false),
            Self::Check     => (&[Scope, Evidence],                             &[],         ByPolicy,       false),
            Self::Handoff   => (Layer::ALL,                                     &[],         ByPolicy,       false),
        };
        Treatment { layers, required, observed, has_notices }
    }
}

impl Intent {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Plain
            | Self::Reserve { .. }
            | Self::Transfer(_)
            | Self::Effect { .. }
            | Self::Undo { .. } => Kind::Facts,
            Self::Land(_) => Kind::Landing,
            Self::Hook(_) => Kind::Hook,
            Self::FileUndo { .. } => Kind::FileUndo,
            Self::FileWrite { .. } => Kind::FileWrite,
            Self::ToolCall { .. } => Kind::ToolCall,
            Self::Done => Kind::Done,
        }
    }
}
